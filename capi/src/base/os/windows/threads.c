#include "base/os/threads.h"

#include "base/compiler.h"
#include "base/os/memory.h"
#include "base/os/windows/system.h"

enum { NANOSECONDS_PER_MILLISECOND = 1000000 };

/* In ntdll.dll, and documented, but in no header. */
BOOLEAN NTAPI RtlDllShutdownInProgress(void);

typedef struct {
  void *(*run)(void *argument);
  void *argument;
} Start;

static DWORD WINAPI run_thread(void *allocated) {
  Start start = *(Start *)allocated;
  os_free_aligned(allocated);
  start.run(start.argument);
  return 0;
}

bool os_start_thread(void *(*run)(void *argument), void *argument, size_t stack_bytes) {
  Start *start = os_alloc_aligned(_Alignof(Start), sizeof *start);
  if (!start) return false;
  *start = (Start){run, argument};
  HANDLE thread = CreateThread(NULL, stack_bytes, run_thread, start, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
  if (thread)
    CloseHandle(thread);
  else
    os_free_aligned(start);
  return thread != NULL;
}

void os_yield(void) { SwitchToThread(); }

void os_nap(int nanoseconds) { Sleep((DWORD)CEIL_DIV(nanoseconds, NANOSECONDS_PER_MILLISECOND)); }

typedef struct {
  SRWLOCK lock;
  CONDITION_VARIABLE changed;
} Condition;
_Static_assert(sizeof(Condition) <= sizeof((OsWaiting *)0)->system, "OsWaiting.system is too small");

static Condition *condition_of(OsWaiting *waiting) { return (Condition *)waiting->system; }

void os_reset_waiting(OsWaiting *waiting) {
  atomic_store(&waiting->sleepers, 0);
  *condition_of(waiting) = (Condition){SRWLOCK_INIT, CONDITION_VARIABLE_INIT};
}

unsigned os_sleep_until_change(OsWaiting *waiting, atomic_uint *counter, unsigned seen) {
  Condition *condition = condition_of(waiting);
  unsigned value;
  AcquireSRWLockExclusive(&condition->lock);
  atomic_fetch_add(&waiting->sleepers, 1);
  while ((value = atomic_load(counter)) == seen)
    SleepConditionVariableSRW(&condition->changed, &condition->lock, INFINITE, 0);
  atomic_fetch_sub(&waiting->sleepers, 1);
  ReleaseSRWLockExclusive(&condition->lock);
  return value;
}

void os_wake_sleepers(OsWaiting *waiting) {
  if (!atomic_load(&waiting->sleepers)) return;
  Condition *condition = condition_of(waiting);
  AcquireSRWLockExclusive(&condition->lock);
  WakeAllConditionVariable(&condition->changed);
  ReleaseSRWLockExclusive(&condition->lock);
}

/* A fiber-local slot has a callback, which runs while the thread's variables still exist and, unlike DllMain(), without
 * the loader's lock. The slot only asks for that call: the value belongs to the thread, whichever fiber it runs. */
static DWORD exit_slot;
static void (*run_at_exit)(void *value);
static _Thread_local void *exit_value;

/* When the whole process ends, Windows has already killed the other threads, perhaps while they held locks. */
static void WINAPI on_thread_exit(void *slot_value UNUSED) {
  for (void *value; !RtlDllShutdownInProgress() && (value = exit_value);) {
    exit_value = NULL;
    run_at_exit(value);
  }
}

/* The callback and the workers point into the library, so FreeLibrary() must not unmap it. */
bool os_watch_thread_exits(void (*run)(void *value)) {
  HMODULE self;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN, (void *)&exit_slot, &self);
  run_at_exit = run;
  exit_slot = FlsAlloc(on_thread_exit);
  return exit_slot != FLS_OUT_OF_INDEXES;
}

void *os_exit_value(void) { return exit_value; }

bool os_set_exit_value(void *value) {
  if (!FlsSetValue(exit_slot, &exit_slot)) return false;
  exit_value = value;
  return true;
}
