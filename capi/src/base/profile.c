#include "base/profile.h"

#include <stdio.h>
#include <string.h>

#include "base/index_map.h"
#include "base/lock.h"
#include "base/os/process.h"
#include "base/vector.h"

typedef struct {
  Series series;
  Totals totals;
  int64_t namesake; /* the position of the previous entry with this name, prefix aside, or NOT_FOUND */
  char texts[];
} Entry;

atomic_bool profiler_is_on;

static struct {
  VECTOR(Entry *) entries;
  NameMap latest_by_name;
  VECTOR(Event) events;
} profile;

static Lock *lock_profile(void) { return lock_address(LOCK_OBJECT, &profile); }

int64_t profile_clock(void) { return os_clock(); }

static Entry *add_entry(Scope *s, EventKind kind, const char *domain, const char *prefix, const char *name) {
  size_t domain_bytes = strlen(domain) + 1, name_bytes = strlen(prefix) + strlen(name) + 1;
  size_t bytes = sizeof(Entry) + domain_bytes + name_bytes;
  bool fits = VECTOR_RESERVE(s, &profile.entries, 1) && name_map_reserve(s, &profile.latest_by_name, 1);
  Entry *entry = fits ? mem_alloc(bytes) : NULL;
  if (!entry) {
    fail_out_of_memory(s, bytes);
    return NULL;
  }
  memcpy(entry->texts, domain, domain_bytes);
  (void)snprintf(entry->texts + domain_bytes, name_bytes, "%s%s", prefix, name);
  entry->series = (Series){kind, entry->texts, entry->texts + domain_bytes};
  entry->totals = (Totals){.series = &entry->series};
  entry->namesake = name_map_get(&profile.latest_by_name, name);
  name_map_put(s, &profile.latest_by_name, entry->series.name + strlen(prefix), (int64_t)profile.entries.count);
  return profile.entries.items[profile.entries.count++] = entry;
}

const Series *profile_series(Scope *s, EventKind kind, const char *domain, const char *prefix, const char *name) {
  if (s->failed) return NULL;
  size_t skip = strlen(prefix);
  Entry *found = NULL;
  Lock *lock = lock_profile();
  for (int64_t i = name_map_get(&profile.latest_by_name, name); i != NOT_FOUND && !found;
       i = profile.entries.items[i]->namesake) {
    const Series *series = &profile.entries.items[i]->series;
    if (series->kind == kind && strncmp(series->name, prefix, skip) == 0 && strcmp(series->name + skip, name) == 0 &&
        strcmp(series->domain, domain) == 0)
      found = profile.entries.items[i];
  }
  if (!found) found = add_entry(s, kind, domain, prefix, name);
  unlock(lock);
  return found ? &found->series : NULL;
}

void profile_event(Scope *s, const Series *series, int64_t start, int64_t value) {
  if (s->failed || !is_profiling()) return;
  Event event = {series, start, value, thread_number()};
  Totals *totals = &((Entry *)series)->totals;
  Lock *lock = lock_profile();
  if (profile.events.count == MAX_PROFILE_EVENTS || VECTOR_PUSH(s, &profile.events, event)) {
    totals->least = totals->count ? MIN(totals->least, (double)value) : (double)value;
    totals->most = totals->count ? MAX(totals->most, (double)value) : (double)value;
    totals->total += (double)value;
    totals->count++;
  }
  unlock(lock);
}

void profile_operator(Scope *s, bool backward, const char *name, int64_t start) {
  int64_t elapsed = profile_clock() - start;
  if (is_profiling())
    profile_event(s, profile_series(s, EVENT_DURATION, "operator", backward ? "_backward_" : "", name), start, elapsed);
}

Totals *profile_totals(Scope *s, size_t *count) {
  *count = 0;
  Lock *lock = lock_profile();
  Totals *copy = SCRATCH(s, Totals, profile.entries.count);
  for (size_t i = 0; copy && i < profile.entries.count; i++)
    if (profile.entries.items[i]->totals.count > 0) copy[(*count)++] = profile.entries.items[i]->totals;
  unlock(lock);
  return copy;
}

Event *profile_events(Scope *s, size_t *count) {
  Lock *lock = lock_profile();
  Event *copy = SCRATCH(s, Event, profile.events.count);
  *count = copy ? profile.events.count : 0;
  if (*count > 0) memcpy(copy, profile.events.items, *count * sizeof(Event));
  unlock(lock);
  return copy;
}

void profile_clear_totals(void) {
  Lock *lock = lock_profile();
  for (size_t i = 0; i < profile.entries.count; i++) {
    Entry *entry = profile.entries.items[i];
    entry->totals = (Totals){.series = &entry->series};
  }
  unlock(lock);
}

void profile_clear_events(void) {
  Lock *lock = lock_profile();
  VECTOR_FREE(&profile.events);
  memset(&profile.events, 0, sizeof profile.events);
  unlock(lock);
}
