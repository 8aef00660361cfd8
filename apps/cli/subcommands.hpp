#pragma once

#include "cli/command.hpp"

namespace talus::app {

constexpr int stopped_with_checkpoint = 75;

void add_mf_train(Command& parent);
void add_mf_tune(Command& parent);
void add_mf_predict(Command& parent);
void add_mf_recommend(Command& parent);
void add_mf_similar(Command& parent);
void add_mf_fold_in(Command& parent);
void add_mf_export(Command& parent);
void add_logreg_train(Command& parent);
void add_logreg_predict(Command& parent);
void add_logreg_weights(Command& parent);
void add_mlp_train(Command& parent);
void add_mlp_predict(Command& parent);
void add_mlp_export(Command& parent);
void add_bench_mf(Command& parent);
void add_bench_logreg(Command& parent);
void add_bench_mlp(Command& parent);
void add_bench_kernels(Command& parent);
void add_bench_network(Command& parent);
void add_bench_allreduce(Command& parent);
void add_bench_peak(Command& parent); ///< in CPU builds
void add_bench_stragglers(Command& parent);
void add_convert(Command& parent);
void add_topo(Command& parent);
void add_generate(Command& parent);
void add_inspect(Command& parent);
void add_report(Command& parent);

} // namespace talus::app
