/* Calls a trained network from C, on the caller's arrays in the host's memory. It starts neither
 * MPI nor Kokkos, and any number of threads may call it at once. Link talus::network. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TalusNetwork TalusNetwork;

/* NOLINTBEGIN(performance-enum-size): C has no smaller ones */

/* Each function that can fail returns one of these. */
enum { TALUS_SUCCESS, TALUS_BAD_ARGUMENT, TALUS_BAD_FILE, TALUS_OUT_OF_MEMORY };

/* The order of an array's elements, as C would declare it. */
enum {
  TALUS_CELLS_FIRST, /* x[cells][inputs], y[cells][outputs], jacobian[cells][outputs][inputs] */
  TALUS_CELLS_LAST,  /* x[inputs][cells], y[outputs][cells], jacobian[outputs][inputs][cells] */
  TALUS_BY_COLUMNS   /* added to either, it gives [inputs][outputs], as LAPACK has a matrix */
};

/* NOLINTEND(performance-enum-size) */

/* The cause of this thread's latest failure. It lasts until the next one. */
const char* talus_error_message(void);

/* Reads a model of Talus, or an ONNX file. If that fails, *network is null. */
int talus_network_load(const char* path, TalusNetwork** network);
void talus_network_free(TalusNetwork* network);

/* Both are 0 for a null network. A classifier has an output for each class. */
int talus_network_inputs(const TalusNetwork* network);
int talus_network_outputs(const TalusNetwork* network);

/* No result may share its memory with an argument. A name that ends in f is for floats. */

int talus_network_predict(const TalusNetwork* network, int64_t cells, int order, const double* x,
                          double* y);
int talus_network_predictf(const TalusNetwork* network, int64_t cells, int order, const float* x,
                           float* y);

/* Sets y, and the derivative of each output by each input. */
int talus_network_jacobian(const TalusNetwork* network, int64_t cells, int order, const double* x,
                           double* y, double* jacobian);
int talus_network_jacobianf(const TalusNetwork* network, int64_t cells, int order, const float* x,
                            float* y, float* jacobian);

/* Sets y, and the Jacobian times v. That is shaped like x, and the product like y. */
int talus_network_jacobian_vector(const TalusNetwork* network, int64_t cells, int order,
                                  const double* x, const double* v, double* y, double* product);
int talus_network_jacobian_vectorf(const TalusNetwork* network, int64_t cells, int order,
                                   const float* x, const float* v, float* y, float* product);

/* Sets inside[cell] to 1 if each input lies within its range in training, and otherwise to 0. */
int talus_network_in_range(const TalusNetwork* network, int64_t cells, int order, const double* x,
                           int* inside);
int talus_network_in_rangef(const TalusNetwork* network, int64_t cells, int order, const float* x,
                            int* inside);

#ifdef __cplusplus
}
#endif
