/* The part of mxautograd._eager that switches recording and training mode. */
#pragma once

#include <Python.h>
#include <stdbool.h>

/* Set once a scope has been entered in an asyncio task. Until then, following tasks costs a call one comparison. */
extern bool follows_tasks;
bool switch_to_present_task(void);

/* Gives the thread the mode of the task that is running on it. Call it before the library reads that mode. False, with
 * an exception, on failure. */
static inline bool follow_task(void) { return !follows_tasks || switch_to_present_task(); }

/* Adds ModeScope, set_mode and connect_tasks to the module. Returns -1 on failure. */
int add_modes(PyObject *module);
