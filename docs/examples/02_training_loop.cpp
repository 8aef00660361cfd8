// Trains a recommender on generated ratings, keeps the best epoch, and predicts.
#include <talus/talus.hpp>

#include <iostream>

int main(int argc, char** argv) {
  const talus::Runtime runtime(argc, argv);
  const talus::Context context(MPI_COMM_WORLD);
  try {
    talus::generate_ratings(context, {.rows = 1000, .columns = 300, .entries = 60'000}, "train.csv",
                            "test.csv");
    talus::mf::Trainer trainer(context, talus::read_ratings(context, "train.csv"), {.rank = 16},
                               talus::read_ratings(context, "test.csv"));

    // A loop of one's own. talus::mf::train(trainer) would simply run all epochs.
    auto best = trainer.state();
    auto best_rmse = trainer.evaluate().test_rmse;
    while (trainer.epoch() < 20) {
      const auto rmse = trainer.step().metrics.test_rmse;
      if (rmse < best_rmse) {
        best = trainer.state();
        best_rmse = rmse;
      }
    }
    trainer.restore(*best);
    trainer.model().save("model.safetensors");

    const auto model = talus::mf::Model::load(context, "model.safetensors");
    const auto predictions = model.predict(talus::read_ratings(context, "test.csv"));
    if (context.rank() == 0)
      std::cout << "test RMSE " << predictions.rmse << '\n';
  } catch (const talus::Error& error) { // thrown on all ranks alike
    if (context.rank() == 0)
      std::cerr << error.what() << '\n';
    return 1;
  }
}
