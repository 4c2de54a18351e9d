#include "services/module/problems.h"

#include <string.h>

enum { ROOM_FOR_EACH_KIND = MESSAGE_BYTES / (PROBLEM_KINDS + 1) };

void note_problem(Problems *p, ProblemKind kind, const char *description) {
  if (p->counts[kind]++ > 0 && p->texts[kind].count + strlen(description) > ROOM_FOR_EACH_KIND) return;
  text_print(p->scope, &p->texts[kind], "%s%s", p->shown[kind]++ > 0 ? ", " : "", description);
}

const char *finish_problems(Problems *p) {
  static const char *const titles[] = {"missing", "extra", "misshapen", "conflicting"};
  Scope *s = p->scope;
  Text report = {0};
  for (int kind = 0; kind < PROBLEM_KINDS; kind++) {
    const char *names = text_finish(s, &p->texts[kind]);
    if (p->counts[kind] > 0)
      text_print(s, &report, "%s%d %s: %s%s", report.count > 0 ? "; " : "", p->counts[kind], titles[kind], names,
                 p->shown[kind] < p->counts[kind] ? ", ..." : "");
  }
  return text_finish(s, &report);
}
