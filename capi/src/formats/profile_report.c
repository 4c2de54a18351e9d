#include "formats/profile_report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/os/process.h"
#include "base/profile.h"
#include "formats/json.h"
#include "formats/save.h"

enum { THOUSAND = 1000, MILLION = THOUSAND * THOUSAND, NAME_WIDTH = 40, FIGURE_WIDTH = 14 };

static const char *const FIGURE_NAMES[SORT_KEYS] = {"Total", "Avg", "Min", "Max", "Count"};
static const SortKey COLUMNS[SORT_KEYS] = {SORT_COUNT, SORT_TOTAL, SORT_LEAST, SORT_MOST, SORT_AVERAGE};

typedef struct {
  const Series *series;
  double figures[SORT_KEYS]; /* durations in milliseconds */
  double rank;
} Row;

static int compare_groups(const Row *a, const Row *b) {
  int by_kind = (int)a->series->kind - (int)b->series->kind;
  return by_kind ? by_kind : strcmp(a->series->domain, b->series->domain);
}

static int compare_rows(const void *first, const void *second) {
  const Row *a = first, *b = second;
  int by_group = compare_groups(a, b), by_rank = (a->rank > b->rank) - (a->rank < b->rank);
  return by_group ? by_group : by_rank ? by_rank : strcmp(a->series->name, b->series->name);
}

static Row *sorted_rows(Scope *s, SortKey key, bool ascending, size_t *count) {
  size_t listed;
  const Totals *totals = profile_totals(s, &listed);
  Row *rows = SCRATCH(s, Row, listed);
  *count = 0;
  for (const Totals *t = totals; rows && t < totals + listed; t++) {
    if (t->series->kind == EVENT_MARKER) continue;
    double unit = t->series->kind == EVENT_DURATION ? MILLION : 1, calls = (double)t->count;
    Row row = {t->series,
               .figures = {t->total / unit, round(t->total / calls) / unit, t->least / unit, t->most / unit, calls}};
    row.rank = ascending ? row.figures[key] : -row.figures[key];
    rows[(*count)++] = row;
  }
  if (*count > 0) qsort(rows, *count, sizeof *rows, compare_rows);
  return rows;
}

static bool starts_group(const Row *rows, size_t i) { return i == 0 || compare_groups(&rows[i - 1], &rows[i]) != 0; }

/* Without printf's decimal point, which follows the locale. */
static const char *cell_text(Scope *s, const Row *row, SortKey column) {
  double figure = row->figures[column];
  if (row->series->kind != EVENT_DURATION || column == SORT_COUNT) return scope_print(s, "%.0f", figure);
  long long nanoseconds = llround(figure * MILLION);
  return scope_print(s, "%lld.%06lld", nanoseconds / MILLION, nanoseconds % MILLION);
}

static void print_table(Scope *s, Text *text, const Row *rows, size_t count) {
  for (size_t i = 0; i < count; i++) {
    const Series *series = rows[i].series;
    if (starts_group(rows, i)) {
      text_print(s, text, "%s%s (%s)\n%-*s", i ? "\n" : "", series->domain,
                 series->kind == EVENT_DURATION ? "ms" : "counters", NAME_WIDTH, "Name");
      for (int k = 0; k < SORT_KEYS; k++) text_print(s, text, " %*s", FIGURE_WIDTH, FIGURE_NAMES[COLUMNS[k]]);
      text_print(s, text, "\n");
    }
    text_print(s, text, "%-*s", NAME_WIDTH, series->name);
    for (int k = 0; k < SORT_KEYS; k++) text_print(s, text, " %*s", FIGURE_WIDTH, cell_text(s, &rows[i], COLUMNS[k]));
    text_print(s, text, "\n");
  }
}

static void print_json_section(Scope *s, Text *text, const Row *rows, size_t count, EventKind kind) {
  bool any = false;
  for (size_t i = 0; i < count; i++) {
    if (rows[i].series->kind != kind) continue;
    if (any) text_print(s, text, starts_group(rows, i) ? "},\n" : ",\n");
    if (starts_group(rows, i)) {
      json_quote(s, text, rows[i].series->domain);
      text_print(s, text, ": {\n");
    }
    json_quote(s, text, rows[i].series->name);
    for (int k = 0; k < SORT_KEYS; k++)
      text_print(s, text, "%s\"%s\": %s", k ? ", " : ": {", FIGURE_NAMES[COLUMNS[k]],
                 cell_text(s, &rows[i], COLUMNS[k]));
    text_print(s, text, "}");
    any = true;
  }
  if (any) text_print(s, text, "}");
}

const char *profile_summary(Scope *s, bool as_json, SortKey key, bool ascending) {
  Text text = {0};
  size_t count;
  const Row *rows = sorted_rows(s, key, ascending, &count);
  if (as_json) {
    text_print(s, &text, "{\"Time\": {");
    print_json_section(s, &text, rows, count, EVENT_DURATION);
    text_print(s, &text, "},\n\"Memory\": {");
    print_json_section(s, &text, rows, count, EVENT_COUNTER);
    text_print(s, &text, "},\n\"Unit\": {\"Time\": \"ms\", \"Memory\": \"as counted\"}}\n");
  } else {
    print_table(s, &text, rows, count);
  }
  return text_finish(s, &text);
}

static void print_microseconds(Scope *s, Text *text, const char *key, long long nanoseconds) {
  text_print(s, text, ", \"%s\": %lld.%03lld", key, nanoseconds / THOUSAND, nanoseconds % THOUSAND);
}

static void print_event(Scope *s, Text *text, const Event *event, long process) {
  text_print(s, text, "{\"name\": ");
  json_quote(s, text, event->series->name);
  text_print(s, text, ", \"cat\": ");
  json_quote(s, text, event->series->domain);
  print_microseconds(s, text, "ts", event->start);
  if (event->series->kind == EVENT_DURATION) {
    text_print(s, text, ", \"ph\": \"X\"");
    print_microseconds(s, text, "dur", event->value);
  } else if (event->series->kind == EVENT_COUNTER) {
    text_print(s, text, ", \"ph\": \"C\", \"args\": {\"value\": %lld}", (long long)event->value);
  } else {
    text_print(s, text, ", \"ph\": \"i\", \"s\": \"%c\"", (char)event->value);
  }
  text_print(s, text, ", \"pid\": %ld, \"tid\": %u}", process, event->thread);
}

typedef struct {
  const Event *events;
  size_t count;
} Timeline;

static void write_trace(Sink *sink, const void *content) {
  Scope *s = sink->scope;
  const Timeline *timeline = content;
  long process = os_process_id();
  Text line = {0};
  text_print(s, &line, "{\"displayTimeUnit\": \"ms\", \"traceEvents\": [\n");
  for (size_t i = 0; i < timeline->count && !s->failed; i++) {
    sink_write(sink, line.items, line.count);
    line.count = 0;
    if (i > 0) text_print(s, &line, ",\n");
    print_event(s, &line, &timeline->events[i], process);
  }
  if (text_print(s, &line, "\n]}\n")) sink_write(sink, line.items, line.count);
  VECTOR_FREE(&line);
}

size_t save_profile_trace(Scope *s, const char *path) {
  Timeline timeline;
  timeline.events = profile_events(s, &timeline.count);
  if (!s->failed) save_file(s, path, write_trace, &timeline);
  return s->failed ? 0 : timeline.count;
}
