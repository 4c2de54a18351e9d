/* Until MXNet 0.11, MXAutogradSetIsTraining also switched recording. To serve clients from both sides of that change,
 * it does so here until the process makes a call that only newer clients know. */
#pragma once

#include "base/scope.h"

/* The flags that a thread's calls start from. */
typedef struct {
  Mode mode;
  bool recording_is_implied; /* only MXAutogradSetIsTraining asked for it */
  int open_captures;         /* how many of the innermost captures the running client code began, and so may end */
} ClientMode;

/* For MXAutogradSetIsTraining. */
void set_training_as_client_expects(ClientMode *client, bool training);

/* For MXAutogradSetIsRecording and MXLibInfoFeatures, before anything else. */
void note_newer_client(void);

/* Drops a thread's implied recording if a newer client has shown itself, on any thread. */
void review_implied_recording(ClientMode *client);
