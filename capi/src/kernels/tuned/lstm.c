#include "kernels/lstm.h"

#include "kernels/tuned/fetch.h"
#include "kernels/tuned/real.h"
#include "kernels/vmath.h"

typedef struct {
  real input, forget, candidate, output, cell, squashed;
} Unit;

ALWAYS_INLINE Unit unit_at(const real *gates, int64_t size, real old_cell) {
  Unit u = {v_sigmoid(gates[INPUT_GATE * size]), v_sigmoid(gates[FORGET_GATE * size]),
            v_tanh(gates[CANDIDATE_GATE * size]), .output = v_sigmoid(gates[OUTPUT_GATE * size])};
  u.cell = u.forget * old_cell + u.input * u.candidate;
  u.squashed = v_tanh(u.cell);
  return u;
}

/* A row is worked on in pieces, and each fetches the same piece of the next row from the long sequences. */
enum { PIECE = 256 / sizeof(real) };

ALWAYS_INLINE void fetch_next_row(const real *piece, int64_t size, int runs) {
  for (int run = 0; run < runs; run++)
    for (size_t at = 0; at < PIECE * sizeof(real); at += CACHE_LINE_BYTES)
      fetch_for_now((uintptr_t)piece + (size_t)((runs + run) * size) * sizeof(real) + at);
}

static void forward(const LstmStep *step, const void *from_input, void *hidden, void *cell) {
  int64_t size = step->size;
  for (int64_t at = 0; at < step->rows * size; at += size) {
    real *gates = (real *)step->gates + LSTM_GATES * at;
    const real *added = (const real *)from_input + LSTM_GATES * at, *old_cell = (const real *)step->old_cell + at;
    for (int64_t first = 0; first < size; first += PIECE) {
      fetch_next_row(added + first, size, LSTM_GATES);
      fetch_next_row((real *)cell + at + first, size, 1);
      fetch_next_row((real *)hidden + at + first, size, 1);
      INDEPENDENT_ITERATIONS
      for (int64_t i = first; i < MIN(first + PIECE, size); i++) {
        for (int gate = 0; gate < LSTM_GATES; gate++) gates[gate * size + i] += added[gate * size + i];
        Unit u = unit_at(gates + i, size, old_cell[i]);
        ((real *)cell)[at + i] = u.cell;
        ((real *)hidden)[at + i] = u.output * u.squashed;
      }
    }
  }
}

static void backward(const LstmStep *step, const void *hidden_grad, void *cell_grad, const void *incoming,
                     void *gates_grad) {
  int64_t size = step->size;
  for (int64_t at = 0; at < step->rows * size; at += size) {
    const real *gates = (const real *)step->gates + LSTM_GATES * at, *old_cell = (const real *)step->old_cell + at;
    const real *added = (const real *)incoming + LSTM_GATES * at;
    real *to = (real *)gates_grad + LSTM_GATES * at;
    for (int64_t first = 0; first < size; first += PIECE) {
      fetch_next_row(gates + first, size, LSTM_GATES);
      fetch_next_row(to + first, size, LSTM_GATES);
      fetch_next_row(old_cell + first, size, 1);
      INDEPENDENT_ITERATIONS
      for (int64_t i = first; i < MIN(first + PIECE, size); i++) {
        Unit u = unit_at(gates + i, size, old_cell[i]);
        real dh = ((const real *)hidden_grad)[at + i];
        real dc = ((real *)cell_grad)[at + i] + dh * u.output * (1 - u.squashed * u.squashed);
        real own[LSTM_GATES] = {[INPUT_GATE] = dc * u.candidate * u.input * (1 - u.input),
                                [FORGET_GATE] = dc * old_cell[i] * u.forget * (1 - u.forget),
                                [CANDIDATE_GATE] = dc * u.input * (1 - u.candidate * u.candidate),
                                [OUTPUT_GATE] = dh * u.squashed * u.output * (1 - u.output)};
        for (int gate = 0; gate < LSTM_GATES; gate++) to[gate * size + i] = added[gate * size + i] + own[gate];
        ((real *)cell_grad)[at + i] = dc * u.forget;
      }
    }
  }
}

const LstmKernels KERNELS(lstm) = {forward, backward};
