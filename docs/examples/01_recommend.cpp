// Learns from who has watched which film, and recommends one that Ann has not seen.
#include <talus/talus.hpp>

#include <iostream>

int main(int argc, char** argv) {
  const talus::Runtime runtime(argc, argv); // starts MPI and Kokkos
  const talus::Context context;             // all ranks of the job

  // Each rank passes its own entries. Here, rank 0 has them all.
  std::vector<std::string> users;
  std::vector<std::string> films;
  if (context.rank() == 0) {
    users = {"ann", "ann", "bob", "bob", "bob", "cem", "cem", "dee", "dee"};
    films = {"Heat", "Ronin", "Heat", "Ronin", "Thief", "Up", "Coco", "Up", "Coco"};
  }
  const auto seen = talus::Ratings::from_ids(context, users, films);

  auto options = talus::mf::als_options();
  options.rank = 2;
  options.lambda = 0.01; // the default suits larger data
  const auto model = talus::mf::train(context, seen.copy(context), options);

  // The ranks share the work, and each receives its own lists.
  const talus::mf::Query query{.top = 1, .ids = std::vector<std::string>{"ann"}};
  talus::mf::recommend(model, query, &seen, [](const auto& lists) {
    for (const auto& [user, items] : lists)
      std::cout << user << " may like " << items.front().id << '\n';
  });
}
