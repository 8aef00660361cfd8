#pragma once

#include <talus/collectives/ring.hpp>
#include <talus/core/error.hpp>
#include <talus/core/views.hpp>
#include <talus/io/dense_matrix.hpp>
#include <talus/io/generate.hpp>
#include <talus/io/ratings.hpp>
#include <talus/io/samples.hpp>
#include <talus/mf/model.hpp>
#include <talus/mf/options.hpp>
#include <talus/mf/trainer.hpp>
#include <talus/mlp/model.hpp>
#include <talus/mlp/options.hpp>
#include <talus/mlp/trainer.hpp>
#include <talus/optim/optimizer.hpp>
#include <talus/runtime/context.hpp>
#include <talus/runtime/runtime.hpp>
