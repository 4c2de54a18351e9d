#include "kernels/gru.h"

#include "kernels/tuned/bundle.h"
#include "kernels/vmath.h"

LANEWISE(vsigmoid, v_sigmoid)
LANEWISE(vtanh, v_tanh)

/* Up to a vector of one row's units. `gates` is where their first gate lies in an array of gates. */
typedef struct {
  int64_t state, gates, size, lanes;
} Units;

typedef struct {
  vreal reset, update, recalled, candidate, change;
} Gates;

ALWAYS_INLINE vreal load_gate(const void *gates, Units u, int gate) {
  return vload_some((const real *)gates + u.gates + gate * u.size, u.lanes);
}

ALWAYS_INLINE void store_gate(void *gates, Units u, int gate, vreal v) {
  vstore_some((real *)gates + u.gates + gate * u.size, v, u.lanes);
}

ALWAYS_INLINE Gates gates_of(const GruStep *step, Units u) {
  Gates g = {vsigmoid(load_gate(step->from_input, u, RESET_GATE) + load_gate(step->from_state, u, RESET_GATE)),
             vsigmoid(load_gate(step->from_input, u, UPDATE_GATE) + load_gate(step->from_state, u, UPDATE_GATE)),
             .recalled = load_gate(step->from_state, u, NEW_GATE)};
  g.candidate = vtanh(load_gate(step->from_input, u, NEW_GATE) + g.reset * g.recalled);
  g.change = vload_some((const real *)step->old_hidden + u.state, u.lanes) - g.candidate;
  return g;
}

ALWAYS_INLINE Units units_at(const GruStep *step, int64_t row, int64_t unit) {
  return (Units){row * step->size + unit, GRU_GATES * row * step->size + unit, step->size,
                 MIN(LANES, step->size - unit)};
}

static void forward(const GruStep *step, void *hidden) {
  for (int64_t row = 0; row < step->rows; row++)
    for (int64_t unit = 0; unit < step->size; unit += LANES) {
      Units u = units_at(step, row, unit);
      Gates g = gates_of(step, u);
      vstore_some((real *)hidden + u.state, g.candidate + g.update * g.change, u.lanes);
    }
}

static void backward(const GruStep *step, void *hidden_grad, void *from_input_grad, const void *incoming,
                     void *from_state_grad) {
  for (int64_t row = 0; row < step->rows; row++)
    for (int64_t unit = 0; unit < step->size; unit += LANES) {
      Units u = units_at(step, row, unit);
      Gates g = gates_of(step, u);
      vreal dh = vload_some((real *)hidden_grad + u.state, u.lanes), admitted = dh * (1 - g.update);
      vreal candidate_grad = admitted * ((1 - g.candidate) * (1 + g.candidate)),
            recalled_grad = candidate_grad * g.reset;
      vreal dz[] = {recalled_grad * g.recalled * (1 - g.reset), admitted * g.update * g.change, candidate_grad};
      for (int gate = 0; gate < GRU_GATES; gate++) {
        store_gate(from_input_grad, u, gate, dz[gate]);
        store_gate(from_state_grad, u, gate,
                   load_gate(incoming, u, gate) + (gate == NEW_GATE ? recalled_grad : dz[gate]));
      }
      vstore_some((real *)hidden_grad + u.state, dh * g.update, u.lanes);
    }
}

const GruKernels KERNELS(gru) = {forward, backward};
