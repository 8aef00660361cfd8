// The cyclic code of Tandon, Lei, Dimakis and Karampatziakis (ICML 2017): the rows of B lie in the
// null space of a Gaussian matrix H with H 1 = 0.
#include "coding/construction.hpp"

#include "core/util/random.hpp"

#include <Eigen/QR>

#include <numeric>

namespace talus::coding {
namespace {

using Eigen::MatrixXd;
using Factorization = Eigen::ColPivHouseholderQR<MatrixXd>;

MatrixXd least_squares(const MatrixXd& a, const MatrixXd& b) {
  return Factorization(a).solve(b);
}

/// B, with rows of length 1.
MatrixXd draw_code(int workers, int stragglers, Random random) {
  MatrixXd h(stragglers, workers);
  std::generate_n(h.data(), h.size(), [&] { return random.normal(); });
  h.col(workers - 1) = -h.leftCols(workers - 1).rowwise().sum();
  MatrixXd code = MatrixXd::Identity(workers, workers);
  MatrixXd others(stragglers, stragglers);
  for (int worker = 0; worker < workers; ++worker) {
    for (int k = 0; k < stragglers; ++k)
      others.col(k) = -h.col((worker + 1 + k) % workers);
    const MatrixXd weights = least_squares(others, h.col(worker));
    for (int k = 0; k < stragglers; ++k)
      code(worker, (worker + 1 + k) % workers) = weights(k, 0);
    code.row(worker).normalize();
  }
  return code;
}

/// All solutions of a^T B = 1^T are one of them plus a combination of s free directions, so
/// decoding solves a system of that size alone.
class Decoder {
public:
  Decoder(const MatrixXd& code, int stragglers) {
    const MatrixXd basis = Factorization(code).householderQ();
    const MatrixXd range = basis.leftCols(code.rows() - stragglers);
    solution_ = range * least_squares(code.transpose() * range, MatrixXd::Ones(code.cols(), 1));
    free_ = basis.rightCols(stragglers);
  }

  std::optional<Weights> operator()(const std::vector<bool>& arrived) const {
    std::vector<Eigen::Index> missing;
    for (Eigen::Index worker = 0; worker < free_.rows(); ++worker)
      if (!arrived[worker])
        missing.push_back(worker);
    if (std::ssize(missing) > free_.cols())
      return std::nullopt;
    MatrixXd weights = solution_;
    if (!missing.empty())
      weights -= free_ * least_squares(free_(missing, Eigen::all), solution_(missing, Eigen::all));
    for (const Eigen::Index worker : missing)
      weights(worker, 0) = 0;
    return Weights(weights.data(), weights.data() + weights.size());
  }

private:
  MatrixXd solution_;
  MatrixXd free_;
};

/// Tries every set of stragglers if there are few, and otherwise the consecutive ones and a sample.
double measure_worst_error(const Construction& code, int stragglers, Random random) {
  constexpr int trials = 5000;
  const auto workers = static_cast<int>(code.rows.size());
  double sets = 1;
  for (int k = 0; k < stragglers; ++k)
    sets = sets * (workers - k) / (k + 1);
  std::vector<bool> arrived(workers, true);
  std::fill_n(arrived.begin(), stragglers, false);
  double worst = 0;
  for (int trial = 0; trial < std::min<double>(sets, trials) && worst <= Code::tolerance; ++trial) {
    const double error = decoding_error(code, code.solve(arrived).value_or(Weights(workers)));
    worst = error <= worst ? worst : error; // keeps a NaN
    if (sets <= trials)
      std::next_permutation(arrived.begin(), arrived.end());
    else if (trial < workers)
      std::rotate(arrived.begin(), arrived.begin() + 1, arrived.end());
    else
      for (int i = 1; i < workers; ++i)
        std::vector<bool>::swap(arrived[i], arrived[random.below(i + 1)]);
  }
  return worst;
}

} // namespace

Construction make_random_cyclic(int workers, int stragglers, std::uint64_t seed) {
  const Random random(seed, Purpose::gradient_code);
  const MatrixXd matrix = draw_code(workers, stragglers, random.at(0));
  Construction code;
  code.rows.resize(workers);
  for (int worker = 0; worker < workers; ++worker)
    for (int ahead = 0; ahead <= stragglers; ++ahead) {
      const int partition = (worker + ahead) % workers;
      code.rows[worker].push_back({partition, matrix(worker, partition)});
    }
  code.solve = Decoder(matrix, stragglers);
  code.worst_error = measure_worst_error(code, stragglers, random.at(1));
  return code;
}

} // namespace talus::coding
