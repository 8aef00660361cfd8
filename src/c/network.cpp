#include <talus/network.h>

#include "network/inference/host_network.hpp"

#include <fmt/format.h>

struct TalusNetwork : talus::network::HostNetwork {
  using HostNetwork::HostNetwork;
};

namespace {

thread_local std::string latest_error;

/// No exception may reach C.
template <class Work>
int status_of(const Work& work) noexcept {
  const auto failed = [](int status, const char* message) {
    latest_error = message;
    return status;
  };
  try {
    work();
    return TALUS_SUCCESS;
  } catch (const std::invalid_argument& error) {
    return failed(TALUS_BAD_ARGUMENT, error.what());
  } catch (const std::bad_alloc&) {
    return failed(TALUS_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return failed(TALUS_BAD_FILE, error.what());
  }
}

void require(bool holds, const char* cause) {
  if (!holds)
    throw std::invalid_argument(cause);
}

/// The cells of one call.
class Cells {
public:
  Cells(const TalusNetwork* network, std::int64_t count, int order)
      : count_(count), come_first_((order & TALUS_CELLS_LAST) == 0) {
    require(network != nullptr, "no network is loaded");
    require(count >= 0, "the number of cells is negative");
    require(order >= 0 && order <= TALUS_CELLS_LAST + TALUS_BY_COLUMNS,
            "the order must be TALUS_CELLS_FIRST or TALUS_CELLS_LAST");
  }

  /// An array as a function of the cell and the column.
  template <class T>
  auto table(T* array, std::int64_t width) const {
    require(array != nullptr || count_ == 0, "an array is null");
    return [array, cell_stride = come_first_ ? width : 1,
            stride = come_first_ ? 1 : count_](std::int64_t cell, std::int64_t column) -> T& {
      return array[cell * cell_stride + column * stride];
    };
  }

private:
  std::int64_t count_;
  bool come_first_;
};

template <class T>
int predict(const TalusNetwork* network, std::int64_t count, int order, const T* x, T* y) {
  return status_of([&] {
    const Cells cells(network, count, order);
    network->predict(count, cells.table(x, network->inputs()), cells.table(y, network->outputs()));
  });
}

template <class T>
int jacobian(const TalusNetwork* network, std::int64_t count, int order, const T* x, T* y,
             T* matrices) {
  return status_of([&] {
    const Cells cells(network, count, order);
    const std::int64_t inputs = network->inputs();
    const std::int64_t outputs = network->outputs();
    const auto values = cells.table(y, outputs);
    const auto matrix = cells.table(matrices, inputs * outputs);
    for (std::int64_t cell = 0; cell < count; ++cell)
      network->jacobian(
          cell, cells.table(x, inputs), [&](int k, int i, double value, double slope) {
            values(cell, k) = static_cast<T>(value);
            matrix(cell, order < TALUS_BY_COLUMNS ? k * inputs + i : i * outputs + k) =
                static_cast<T>(slope);
          });
  });
}

template <class T>
int jacobian_vector(const TalusNetwork* network, std::int64_t count, int order, const T* x,
                    const T* v, T* y, T* product) {
  return status_of([&] {
    const Cells cells(network, count, order);
    const auto direction = cells.table(v, network->inputs());
    const auto values = cells.table(y, network->outputs());
    const auto slopes = cells.table(product, network->outputs());
    for (std::int64_t cell = 0; cell < count; ++cell)
      network->differentiate(
          cell, cells.table(x, network->inputs()), [&](int i) { return direction(cell, i); },
          [&](int k, double value, double slope) {
            values(cell, k) = static_cast<T>(value);
            slopes(cell, k) = static_cast<T>(slope);
          });
  });
}

template <class T>
int in_range(const TalusNetwork* network, std::int64_t count, int order, const T* x, int* inside) {
  return status_of([&] {
    const Cells cells(network, count, order);
    const auto answers = cells.table(inside, 1);
    for (std::int64_t cell = 0; cell < count; ++cell)
      answers(cell, 0) = network->covers(cell, cells.table(x, network->inputs())) ? 1 : 0;
  });
}

} // namespace

const char* talus_error_message() {
  return latest_error.c_str();
}

int talus_network_load(const char* path, TalusNetwork** network) {
  return status_of([&] {
    require(network != nullptr, "there is no place for the network");
    *network = nullptr;
    require(path != nullptr, "the path is null");
    *network = new TalusNetwork(definition_of(talus::network::Network::load(path)));
  });
}

void talus_network_free(TalusNetwork* network) {
  delete network;
}

int talus_network_inputs(const TalusNetwork* network) {
  return network != nullptr ? network->inputs() : 0;
}

int talus_network_outputs(const TalusNetwork* network) {
  return network != nullptr ? network->outputs() : 0;
}

/// For the Fortran module, which alone knows the shapes of its arrays.
extern "C" int talus_network_refuse_shapes(const TalusNetwork* network) {
  return status_of([&] {
    require(network != nullptr, "no network is loaded");
    throw std::invalid_argument(fmt::format(
        "the shapes of the arrays do not fit each other, or the network's {} inputs and "
        "{} outputs; see also cells_first",
        network->inputs(), network->outputs()));
  });
}

int talus_network_predict(const TalusNetwork* network, int64_t cells, int order, const double* x,
                          double* y) {
  return predict(network, cells, order, x, y);
}

int talus_network_predictf(const TalusNetwork* network, int64_t cells, int order, const float* x,
                           float* y) {
  return predict(network, cells, order, x, y);
}

int talus_network_jacobian(const TalusNetwork* network, int64_t cells, int order, const double* x,
                           double* y, double* jacobian) {
  return ::jacobian(network, cells, order, x, y, jacobian);
}

int talus_network_jacobianf(const TalusNetwork* network, int64_t cells, int order, const float* x,
                            float* y, float* jacobian) {
  return ::jacobian(network, cells, order, x, y, jacobian);
}

int talus_network_jacobian_vector(const TalusNetwork* network, int64_t cells, int order,
                                  const double* x, const double* v, double* y, double* product) {
  return jacobian_vector(network, cells, order, x, v, y, product);
}

int talus_network_jacobian_vectorf(const TalusNetwork* network, int64_t cells, int order,
                                   const float* x, const float* v, float* y, float* product) {
  return jacobian_vector(network, cells, order, x, v, y, product);
}

int talus_network_in_range(const TalusNetwork* network, int64_t cells, int order, const double* x,
                           int* inside) {
  return in_range(network, cells, order, x, inside);
}

int talus_network_in_rangef(const TalusNetwork* network, int64_t cells, int order, const float* x,
                            int* inside) {
  return in_range(network, cells, order, x, inside);
}
