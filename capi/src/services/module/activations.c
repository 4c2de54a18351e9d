/* Activation functions as layers. */
#include <math.h>

#include "ops/elementwise/activation.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/hyperbolic.h"
#include "ops/elementwise/power.h"
#include "services/module/layer.h"

typedef struct {
  double number;
  int64_t whole;
  int approximate;
  DType dtype;
} ActivationOptions;

#define NUMBER_OPTION(name, fallback, doc) NAMED_ATTR(name, ActivationOptions, number, FLOAT, fallback, doc)
static ATTRS(leaky_options, ActivationOptions,
             NUMBER_OPTION("negative_slope", "0.01", "The factor for negative inputs."));
static ATTRS(elu_options, ActivationOptions, NUMBER_OPTION("alpha", "1", "The limit for negative inputs is -alpha."));
static ATTRS(softplus_options, ActivationOptions, NUMBER_OPTION("beta", "1", "The sharpness of the bend at 0."));
static ATTRS(gelu_options, ActivationOptions,
             CHOICE_ATTR(ActivationOptions, approximate, "none,tanh", "none",
                         "The formula: none is exact, and tanh approximates it."));
static ATTRS(softmax_options, ActivationOptions,
             NAMED_ATTR("dim", ActivationOptions, whole, INT, "-1", "The axis along which the results sum to 1."));
static ATTRS(prelu_options, ActivationOptions,
             NAMED_ATTR("num_parameters", ActivationOptions, whole, INT, "1",
                        "The number of slopes: 1, or one for each channel."),
             NUMBER_OPTION("init", "0.25", "The slope to start with."), DTYPE_OPTION(ActivationOptions));

static const ActivationOptions *options_of(const LayerCall *c) { return c->options; }

static void operator_forward(const LayerCall *c) { c->out[0] = OPERATE(c->type->op, c->type->settings, c->in[0]); }

static void sloped_forward(const LayerCall *c) {
  const char *settings =
      scope_print(c->scope, "%s;slope=%s", c->type->settings, number_text(options_of(c)->number).text);
  c->out[0] = OPERATE("LeakyReLU", settings, c->in[0]);
}

static void softmax_forward(const LayerCall *c) {
  c->out[0] = OPERATE(c->type->op, scope_print(c->scope, "axis=%lld", (long long)options_of(c)->whole), c->in[0]);
}

static void gelu_forward(const LayerCall *c) {
  const double root_of_two_over_pi = 0.7978845608028654, cubic = 0.044715;
  Val x = c->in[0];
  if (!options_of(c)->approximate) {
    operator_forward(c);
    return;
  }
  Val inner = Mul(x, AddScalar(MulScalar(Square(x), cubic), 1));
  c->out[0] = Mul(x, Sigmoid(MulScalar(inner, 2 * root_of_two_over_pi)));
}

static void softplus_forward(const LayerCall *c) {
  double beta = options_of(c)->number;
  c->out[0] = Scaled(Softplus(Scaled(c->in[0], beta)), 1 / beta);
}

static Val hard_sigmoid(Val x) { return OPERATE("hard_sigmoid", "alpha=0.16666666666666666", x); }
static void hardsigmoid_forward(const LayerCall *c) { c->out[0] = hard_sigmoid(c->in[0]); }
static void hardswish_forward(const LayerCall *c) { c->out[0] = Mul(c->in[0], hard_sigmoid(c->in[0])); }
static void silu_forward(const LayerCall *c) { c->out[0] = Mul(c->in[0], Sigmoid(c->in[0])); }
static void mish_forward(const LayerCall *c) { c->out[0] = Mul(c->in[0], Tanh(Softplus(c->in[0]))); }

static void prelu_describe(Layout *l) {
  const ActivationOptions *o = l->options;
  if (require_size(l->scope, "num_parameters", o->whole))
    add_array(l, (ArraySpec){"weight", SHAPE(o->whole), FILLED, .value = o->number});
}

static void prelu_forward(const LayerCall *c) {
  c->out[0] = OPERATE("LeakyReLU", "act_type=prelu", c->in[0], c->arrays[0]);
}

#define OPERATOR(name, text) .forward = operator_forward, .op = (name), .settings = (text)

const LayerType activation_layers[] = {
    {"ReLU", "Computes max(x, 0).", OPERATOR("relu", NULL)},
    {"ReLU6", "Clips x to the range from 0 to 6.", OPERATOR("clip", "a_min=0;a_max=6")},
    {"LeakyReLU", "Gives x if it is positive, and otherwise negative_slope * x.", &leaky_options, sloped_forward,
     .settings = "act_type=leaky"},
    {"PReLU", "Works as LeakyReLU does, but learns its slopes.", &prelu_options, prelu_forward,
     .describe = prelu_describe},
    {"ELU", "Gives x if it is positive, and otherwise alpha * (exp(x) - 1).", &elu_options, sloped_forward,
     .settings = "act_type=elu"},
    {"SELU", "Computes an ELU that is scaled to keep a mean of 0 and a variance of 1.",
     OPERATOR("LeakyReLU", "act_type=selu")},
    {"GELU", "Multiplies x by the probability that a standard normal number is below x.", &gelu_options, gelu_forward,
     .op = "LeakyReLU", .settings = "act_type=gelu"},
    {"SiLU", "Computes x * sigmoid(x).", .forward = silu_forward},
    {"Mish", "Computes x * tanh(softplus(x)).", .forward = mish_forward},
    {"Sigmoid", "Computes 1 / (1 + exp(-x)).", OPERATOR("sigmoid", NULL)},
    {"Tanh", "Computes the hyperbolic tangent.", OPERATOR("tanh", NULL)},
    {"Softplus", "Computes log(1 + exp(beta * x)) / beta.", &softplus_options, .forward = softplus_forward},
    {"Hardsigmoid", "Computes x / 6 + 1 / 2, clipped to the range from 0 to 1.", .forward = hardsigmoid_forward},
    {"Hardswish", "Computes x * Hardsigmoid(x).", .forward = hardswish_forward},
    {"Softmax", "Computes exp(x), scaled to sum to 1 along an axis.", &softmax_options, softmax_forward,
     .op = "softmax"},
    {"LogSoftmax", "Computes the logarithm of Softmax, without underflow.", &softmax_options, softmax_forward,
     .op = "log_softmax"},
    {0},
};
