/* An optimizer: a rule, its settings, a count of steps, and the arrays that it keeps for each named parameter.
 *
 * optimizer.c has the object, optimizer_gradients.c chooses what a step moves, optimizer_rates.c how fast,
 * optimizer_step.c moves it, and optimizer_state.c has the layout of the saved state. optimizer_calls.h is the way in
 * for a client's calls. */
#pragma once

#include "base/shared.h"
#include "tensor/tensor.h"

typedef enum { RULE_SGD, RULE_ADAM, RULE_ADAMW, RULE_CUSTOM } UpdateRule;
#define RULE_NAMES "sgd,adam,adamw,custom"

/* A bound of infinity clips nothing. STEP counts the steps taken. */
typedef enum {
  LEARNING_RATE,
  WEIGHT_DECAY,
  CLIP_NORM,
  CLIP_VALUE,
  MOMENTUM,
  BETA1,
  BETA2,
  EPSILON,
  STEP,
  SETTING_COUNT
} Setting;
#define SETTING_NAMES "learning_rate,weight_decay,clip_norm,clip_value,momentum,beta1,beta2,epsilon,step"

enum { MAX_SLOTS = 16 };

/* What is kept for one parameter. A slot is one array of its shape, such as Adam's running mean. The slots' elements
 * change in place, and nothing points them at other arrays. */
typedef struct {
  Object object;
  Shape shape; /* the parameter's, like the dtype; of UNKNOWN rank while a layer has not made it yet */
  DType dtype;
  int num_slots;
  Tensor *slots[MAX_SLOTS];
  _Atomic int64_t missed;            /* steps that left it alone. Adam corrects its bias for the others only. */
  atomic_bool gives_gradient, moves; /* in the step under way: its own buffer is used; it is updated */
  char name[];
} ParameterState;

/* The parameters. A roster is replaced whole, so a step never sees one that another thread is changing. */
typedef struct {
  Object object;
  int num_listed; /* the first members, which steps update */
  int count;      /* the rest were listed earlier, and keep their state in case they come back */
  bool has_ties;
  struct Member {
    ParameterState *state;
    int leader;   /* the first member over the same elements, which has the slots for all of them; usually itself */
    void *handle; /* the client's. Marking a variable points its handle at a new tensor, so each call looks it up. */
  } members[];
} Roster;

typedef struct {
  Object object;
  UpdateRule rule;
  _Atomic double settings[SETTING_COUNT];
  Shared roster, schedule, groups;
  _Atomic uint64_t last_tag; /* see services/gradient_status.h */
  bool has_client_slots;     /* the client updates each parameter itself, with the slots below */
  int num_client_slots;
  char *client_slots[MAX_SLOTS];
} Optimizer;

extern const ObjectType optimizer_type;

/* ---- The object. Each function checks its arguments before it changes anything ---- */

/* Owned by the scope; NULL on failure. With `slots` NULL, the slots are the rule's own. */
Optimizer *new_optimizer(Scope *s, const char *rule, int num_slots, const char *const *slots);

/* LEARNING_RATE on failure. */
Setting find_setting(Scope *s, const char *name);
bool check_setting(Scope *s, Setting setting, double value);
void change_setting(Scope *s, Optimizer *optimizer, Setting setting, double value);

/* A name that the optimizer already knows keeps its state, and a new one starts from zeros. */
void set_parameters(Scope *s, Optimizer *optimizer, int count, const char *const *names, const Val *parameters,
                    void *const *handles);

/* Gives slots to the listed parameters that a layer has made since they were listed. */
void notice_new_parameters(Scope *s, Optimizer *optimizer);

const char *slot_name(const Optimizer *optimizer, int slot);
DType slot_dtype(const Optimizer *optimizer, Val weight);

/* The same for two arrays that start at the same element. */
static inline const void *elements_address(Val x) { return is_sparse(x) ? (void *)x.t->sparse : data_of(x); }

/* ---- Schedules and groups: see MXAGOptimizerSetSchedule and MXAGOptimizerSetGroups ---- */

void set_schedule(Scope *s, Optimizer *optimizer, int count, const char *const *keys, const char *const *values);
/* The learning rate of the next step. */
double scheduled_rate(Scope *s, Optimizer *optimizer);

typedef struct {
  const char *pattern;
  double rate_factor, weight_decay; /* NaN to leave one as it is */
} ParameterGroup;
void set_groups(Scope *s, Optimizer *optimizer, const ParameterGroup *given, int count);
/* What holds for one parameter. `all` is what Optimizer.groups holds, which may be NULL. */
ParameterGroup group_of(const Optimizer *optimizer, const Object *all, const char *name);

/* ---- Steps ---- */

/* An optimizer's listed parameters as one call sees them. */
typedef struct {
  Optimizer *optimizer;
  const Roster *roster;
  const Val *weights;
} Parameters;

/* The part of an update that comes from the step and not from the rule. */
typedef struct {
  double wd, rescale_grad;
  double clip_gradient; /* negative for no bound */
  bool lazy_update;     /* a row_sparse gradient changes only its own rows */
} UpdateTerms;

/* As scratch, the gradient that moves each parameter, which is absent if it is to be left alone. Checks all that an
 * update could refuse; NULL on failure. `given` has an entry for each parameter, or is NULL for their buffers. */
Val *choose_gradients(Scope *s, const Parameters *p, const Val *given);
/* What scales those gradients down to a joint norm of CLIP_NORM. */
double clipping_factor(const Parameters *p, const Val *gradients);
/* For the end of a step that read the buffers. */
void note_buffers_used(Scope *s, const Parameters *p);

void optimizer_step(Scope *s, const Parameters *p, const Val *given);

/* For a client that updates each parameter itself. The first gives as scratch each parameter's gradient followed by
 * its slots, and its caller then counts the step. The second takes that count back unless the step is `complete`. */
Val *begin_client_step(Scope *s, const Parameters *p, double *rescale_grad);
void end_client_step(Scope *s, const Parameters *p, bool complete);

/* Applies the rule, as of the current step, to a weight, its gradient and its slots. */
void update_arrays(Scope *s, Optimizer *optimizer, const Val *arrays, int count, Val out, UpdateTerms terms);

/* Adam's operators take the correction for averages that started at zero as a part of their rate and epsilon. */
typedef struct {
  double lr, epsilon;
} Corrected;
Corrected bias_corrected(const Optimizer *optimizer, double rate, double step);

void zero_gradients(Scope *s, const Parameters *p);

/* ---- Saved state. `labels` stand for the parameters' names, or are NULL ---- */

typedef struct {
  int count;
  const char **keys;
  Val *arrays;
} NamedArrays;

/* As scratch. The slots are views of the optimizer's own. */
NamedArrays optimizer_state(Scope *s, Optimizer *optimizer, int num_labels, const char *const *labels);
void load_optimizer_state(Scope *s, Optimizer *optimizer, int num_labels, const char *const *labels,
                          const NamedArrays *stored);
