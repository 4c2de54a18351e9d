/* Running the profiler, and getting its reports. */
#include "abi/api.h"
#include "base/profile.h"
#include "base/shared.h"
#include "base/warning.h"
#include "dispatch/attr_text.h"
#include "formats/profile_report.h"

#define DEFAULT_FILE "profile.json"
enum { FORMAT_TABLE, FORMAT_JSON };

typedef struct {
  const char *filename;
} ProfilerAttrs;

static ATTRS(profiler_attrs, ProfilerAttrs, ATTR(ProfilerAttrs, filename, TEXT, DEFAULT_FILE, "Where the trace goes."),
             IGNORED_ATTR("profile_all"), IGNORED_ATTR("profile_symbolic"), IGNORED_ATTR("profile_imperative"),
             IGNORED_ATTR("profile_memory"), IGNORED_ATTR("profile_api"), IGNORED_ATTR("continuous_dump"),
             IGNORED_ATTR("dump_period"), IGNORED_ATTR("aggregate_stats"), IGNORED_ATTR("profile_process"));

static Shared settings; /* ParsedAttrs */
static atomic_bool is_running;

static void begin(Scope *s, const char *call, int profile_process) {
  api_enter(s, call);
  if (profile_process != 0)
    fail(s, "profile_process: expected 0 (worker), as there are no servers, got %d", profile_process);
}

static void set_running(bool running) {
  atomic_store(&is_running, running);
  atomic_store(&profiler_is_on, running);
}

static int set_config(const char *call, int count, const char *const *keys, const char *const *values) {
  Scope s;
  api_enter(&s, call);
  ParsedAttrs *parsed = parse_attrs(&s, &profiler_attrs, arg_pairs(&s, count, keys, values), keys, values);
  if (!s.failed) shared_set(&settings, parsed);
  return api_leave(&s);
}

static int set_state(const char *call, int state, int profile_process) {
  Scope s;
  begin(&s, call, profile_process);
  if (REQUIRE(&s, state == 0 || state == 1, "state: expected 0 (stop) or 1 (run), got %d", state)) set_running(state);
  return api_leave(&s);
}

static int set_paused(const char *call, int paused, int profile_process) {
  Scope s;
  begin(&s, call, profile_process);
  if (!s.failed) atomic_store(&profiler_is_on, !paused && atomic_load(&is_running));
  return api_leave(&s);
}

static int dump(const char *call, int finished, int profile_process) {
  Scope s;
  begin(&s, call, profile_process);
  const ParsedAttrs *parsed = shared_get(&s, &settings);
  const char *path = parsed ? ((const ProfilerAttrs *)parsed->attrs)->filename : DEFAULT_FILE;
  if (!s.failed && save_profile_trace(&s, path) == MAX_PROFILE_EVENTS)
    warn(&s, "the trace has only the first %d events", MAX_PROFILE_EVENTS);
  if (finished && !s.failed) {
    set_running(false);
    profile_clear_events();
  }
  return api_leave(&s);
}

static int summarize(const char *call, const char **out_str, int reset, int format, int sort_by, int ascending) {
  Scope s;
  api_enter(&s, call);
  if (!REQUIRE(&s, format == FORMAT_TABLE || format == FORMAT_JSON, "format: expected 0 (table) or 1 (JSON), got %d",
               format) ||
      !REQUIRE(&s, sort_by >= 0 && sort_by < SORT_KEYS, "sort_by: expected 0 to %d, got %d", SORT_KEYS - 1, sort_by))
    return api_leave(&s);
  const char *text = ret_text(&s, profile_summary(&s, format == FORMAT_JSON, (SortKey)sort_by, ascending));
  RET(&s, out_str, text);
  if (reset && !s.failed) profile_clear_totals();
  return api_leave(&s);
}

int MXSetProfilerConfig(int num_params, const char *const *keys, const char *const *vals) {
  return set_config(__func__, num_params, keys, vals);
}

int MXSetProcessProfilerConfig(int num_params, const char *const *keys, const char *const *vals, void *kvstore UNUSED) {
  return set_config(__func__, num_params, keys, vals);
}

int MXSetProfilerState(int state) { return set_state(__func__, state, 0); }

int MXSetProcessProfilerState(int state, int profile_process, void *kvstore UNUSED) {
  return set_state(__func__, state, profile_process);
}

int MXProfilePause(int paused) { return set_paused(__func__, paused, 0); }

int MXProcessProfilePause(int paused, int profile_process, void *kvstore UNUSED) {
  return set_paused(__func__, paused, profile_process);
}

int MXDumpProfile(int finished) { return dump(__func__, finished, 0); }

int MXDumpProcessProfile(int finished, int profile_process, void *kvstore UNUSED) {
  return dump(__func__, finished, profile_process);
}

int MXAggregateProfileStatsPrint(const char **out_str, int reset) {
  return summarize(__func__, out_str, reset, FORMAT_TABLE, SORT_TOTAL, false);
}

int MXAggregateProfileStatsPrintEx(const char **out_str, int reset, int format, int sort_by, int ascending) {
  return summarize(__func__, out_str, reset, format, sort_by, ascending);
}
