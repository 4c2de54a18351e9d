#include "compile/describe.h"

#include "base/text.h"

enum { MEGABYTE = 1 << 20 };

static void describe_value(Scope *s, Text *text, const Plan *plan, ValueId id) {
  static const char *const blocks[FIRST_PORT] = {"constants", "saved", "scratch"};
  const Value *value = value_at(plan, id);
  const struct {
    const char *name;
    int first;
  } ports[] = {{"gradient", gradient_port(plan, 0)},
               {"head", head_gradient_port(plan, 0)},
               {"output", output_port(plan, 0)},
               {"input", input_port(0)}};
  int kind = 0;
  while (kind < COUNT_OF(ports) && value->base < ports[kind].first) kind++;
  if (kind < COUNT_OF(ports))
    text_print(s, text, " %s%d", ports[kind].name, value->base - ports[kind].first);
  else
    text_print(s, text, " %s", blocks[value->base]);
  if (value->at > 0) text_print(s, text, "+%zu", value->at);
  text_print(s, text, "%s", shape_text(&value->shape).text);
}

static void describe_instruction(Scope *s, Text *text, const Plan *plan, const Instruction *i) {
  if (i->program)
    text_print(s, text, "  program[%d]", i->program->num_steps);
  else
    text_print(s, text, "  %s%s", i->op->name, i->accumulates ? "[adds]" : "");
  if (i->has_epilogue) text_print(s, text, "[epilogue]");
  for (int k = 0; k < i->num_in + i->num_out; k++) {
    if (k == i->num_in) text_print(s, text, " ->");
    describe_value(s, text, plan, inputs_of(plan, i)[k]);
  }
  text_print(s, text, "\n");
}

const char *describe_plan(Scope *s, const Plan *plan) {
  Text text = {0};
  if (!plan) text_print(s, &text, "This graph has no plan, and runs operator by operator.\n");
  for (size_t n = 0; plan && n < plan->instructions.count; n++) {
    const Instruction *i = &plan->instructions.items[n];
    if (n == plan->first_instruction[i->phase])
      text_print(s, &text, i->phase == FORWARD ? "Forward:\n" : "Backward:\n");
    describe_instruction(s, &text, plan, i);
  }
  size_t saved = plan ? plan->saved_bytes : 0;
  size_t scratch = plan ? MAX(plan->scratch_bytes[FORWARD], plan->scratch_bytes[BACKWARD]) : 0;
  text_print(s, &text, "Total %zu MB allocated\n%zu bytes saved for backward, %zu of scratch\n",
             (saved + scratch) / MEGABYTE, saved, scratch);
  return text_finish(s, &text);
}
