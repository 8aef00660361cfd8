// The codes whose workers send sums without weights.
#include "coding/construction.hpp"

#include "core/util/range.hpp"

namespace talus::coding {

Construction make_uncoded(int workers, int stragglers) {
  Construction code;
  for (int worker = 0; worker < workers; ++worker)
    code.rows.push_back({{worker, 1}});
  code.solve = [=](const std::vector<bool>& arrived) -> std::optional<Weights> {
    const auto count = std::ranges::count(arrived, true);
    if (count < workers - stragglers)
      return std::nullopt;
    Weights weights(workers);
    for (int worker = 0; worker < workers; ++worker)
      weights[worker] = arrived[worker] ? workers / static_cast<double>(count) : 0;
    return weights;
  };
  return code;
}

// After Charalambides et al., arXiv 2109.10484. Workers form s + 1 classes by their number modulo
// s + 1, and each class shares out all partitions, so s stragglers leave one class whole.
Construction make_fractional(int workers, int stragglers) {
  const int classes = stragglers + 1;
  Construction code;
  code.rows.resize(workers);
  std::vector<Range> held(workers);
  std::vector<std::vector<int>> starting_at(workers);
  for (int worker = 0; worker < workers; ++worker) {
    held[worker] = share(workers, worker / classes, divide_up(workers - worker % classes, classes));
    starting_at[held[worker].begin].push_back(worker);
    for (std::int64_t partition = held[worker].begin; partition < held[worker].end; ++partition)
      code.rows[worker].push_back({static_cast<int>(partition), 1});
  }
  // Any chain of ranges from the first partition to the last will do, whatever their classes.
  code.solve = [=](const std::vector<bool>& arrived) -> std::optional<Weights> {
    std::vector<int> ending_at(workers + 1, -1);
    for (int partition = 0; partition < workers; ++partition)
      for (const int worker : starting_at[partition])
        if (arrived[worker] && (partition == 0 || ending_at[partition] >= 0))
          ending_at[held[worker].end] = worker;
    if (ending_at[workers] < 0)
      return std::nullopt;
    Weights weights(workers);
    for (std::int64_t end = workers; end > 0; end = held[ending_at[end]].begin)
      weights[ending_at[end]] = 1;
    return weights;
  };
  return code;
}

} // namespace talus::coding
