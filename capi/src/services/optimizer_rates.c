/* What differs from step to step and from parameter to parameter: a schedule, and groups of parameters. */
#include <math.h>

#include "base/constants.h"
#include "base/memory.h"
#include "base/pattern.h"
#include "base/text.h"
#include "dispatch/attr_text.h"
#include "services/optimizer.h"

enum { CONSTANT, STEPWISE, EXPONENTIAL_DECAY, LINEAR, COSINE, INVERSE_SQRT };

typedef struct {
  int decay;
  int64_t total_steps, warmup_steps, step_size;
  double final_factor, gamma;
  Numbers milestones;
} Schedule;
static ATTRS(schedule_attrs, Schedule,
             CHOICE_ATTR(Schedule, decay, "constant,step,exponential,linear,cosine,inverse_sqrt", "constant", ""),
             ATTR(Schedule, total_steps, INT, "0", ""), ATTR(Schedule, warmup_steps, INT, "0", ""),
             ATTR(Schedule, final_factor, FLOAT, "0", ""), ATTR(Schedule, gamma, FLOAT, "0.1", ""),
             ATTR(Schedule, step_size, INT, "0", ""), ATTR(Schedule, milestones, NUMBERS, "()", ""));

typedef struct {
  Object object;
  size_t bytes;
  int count;
  ParameterGroup items[]; /* the patterns follow */
} Groups;

static void groups_destroy(void *self) { mem_free(self, ((Groups *)self)->bytes); }
static const ObjectType groups_type = {"groups of parameters", groups_destroy};

static bool require_own_steps(Scope *s, const Optimizer *optimizer, int count) {
  return REQUIRE(s, !s->mode.trace, "a captured function cannot change a schedule or groups; do so between calls") &&
         REQUIRE(s, count == 0 || !optimizer->has_client_slots,
                 "not supported for an optimizer with an update of its own; set its learning rate between steps");
}

static void check_schedule(Scope *s, const Schedule *a) {
  bool has_end = a->decay == LINEAR || a->decay == COSINE, has_drops = a->step_size != 0 || a->milestones.count > 0;
  const char *problem = NULL;
  if (a->warmup_steps < 0 || a->step_size < 0 || !(a->gamma >= 0 && a->gamma <= 1) ||
      !(a->final_factor >= 0 && isfinite(a->final_factor)))
    problem = "expected no negative number, and a gamma of at most 1";
  else if (has_end && a->total_steps <= a->warmup_steps)
    problem = "total_steps: expected more than warmup_steps";
  else if (!has_end && (a->total_steps != 0 || a->final_factor != 0))
    problem = "total_steps and final_factor are only for the decays linear and cosine";
  else if (has_drops != (a->decay == STEPWISE))
    problem = "the decay step, and no other, takes step_size or milestones";
  if (problem) fail_as(s, "ValueError", "schedule: %s", problem);
}

void set_schedule(Scope *s, Optimizer *optimizer, int count, const char *const *keys, const char *const *values) {
  ParsedAttrs *parsed = parse_attrs(s, &schedule_attrs, count, keys, values);
  if (parsed) check_schedule(s, parsed->attrs);
  if (require_own_steps(s, optimizer, count)) shared_set(&optimizer->schedule, parsed);
}

/* For the step that follows `taken` others. */
static double scheduled_factor(const Schedule *a, double taken) {
  double warmup = (double)a->warmup_steps, since = taken - warmup;
  if (since < 0) return (taken + 1) / warmup;
  double progress = MIN(since / MAX((double)a->total_steps - warmup, 1), 1);
  double drops = a->step_size > 0 ? floor(since / (double)a->step_size) : 0;
  for (int64_t i = 0; i < a->milestones.count; i++) drops += taken >= a->milestones.items[i];
  switch (a->decay) {
    case STEPWISE: return pow(a->gamma, drops);
    case EXPONENTIAL_DECAY: return pow(a->gamma, since);
    case LINEAR: return 1 - (1 - a->final_factor) * progress;
    case COSINE: return 1 - (1 - a->final_factor) * (1 - cos(M_PI * progress)) / 2;
    case INVERSE_SQRT: return sqrt(MAX(warmup, 1) / (taken + 1));
    default: return 1;
  }
}

double scheduled_rate(Scope *s, Optimizer *optimizer) {
  const ParsedAttrs *schedule = shared_get(s, &optimizer->schedule);
  return optimizer->settings[LEARNING_RATE] *
         (schedule ? scheduled_factor(schedule->attrs, optimizer->settings[STEP]) : 1);
}

static void check_group(Scope *s, const Roster *roster, const ParameterGroup *group) {
  bool any = false;
  for (int i = 0; i < roster->num_listed; i++) any |= matches_pattern(group->pattern, roster->members[i].state->name);
  if (!any)
    fail_as(s, "ValueError", "groups: expected a pattern that matches a parameter, got '%.100s'", group->pattern);
  if (group->rate_factor < 0 || group->weight_decay < 0 || isinf(group->rate_factor) || isinf(group->weight_decay))
    fail_as(s, "ValueError", "groups: %.100s: expected finite numbers that are at least 0", group->pattern);
}

void set_groups(Scope *s, Optimizer *optimizer, const ParameterGroup *given, int count) {
  const Roster *roster = require_own_steps(s, optimizer, count) ? shared_get(s, &optimizer->roster) : NULL;
  size_t bytes = sizeof(Groups) + (size_t)count * sizeof *given;
  for (int i = 0; roster && i < count; i++) {
    check_group(s, roster, &given[i]);
    bytes += strlen(given[i].pattern) + 1;
  }
  Groups *groups = scope_new_object(s, &groups_type, bytes);
  if (!groups) return;
  groups->bytes = bytes;
  groups->count = count;
  char *room = (char *)&groups->items[count];
  for (int i = 0; i < count; i++) {
    groups->items[i] = given[i];
    groups->items[i].pattern = store_text(&room, given[i].pattern);
  }
  shared_set(&optimizer->groups, count > 0 ? groups : NULL);
}

ParameterGroup group_of(const Optimizer *optimizer, const Object *all, const char *name) {
  const Groups *groups = (const Groups *)all;
  ParameterGroup found = {name, 1, optimizer->settings[WEIGHT_DECAY]};
  for (int i = 0; groups && i < groups->count; i++) {
    const ParameterGroup *group = &groups->items[i];
    if (!matches_pattern(group->pattern, name)) continue;
    if (!isnan(group->rate_factor)) found.rate_factor = group->rate_factor;
    if (!isnan(group->weight_decay)) found.weight_decay = group->weight_decay;
  }
  return found;
}
