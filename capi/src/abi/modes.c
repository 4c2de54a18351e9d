/* The per-thread recording and training flags. */
#include "abi/api.h"
#include "services/cut_gradients.h"

int MXAutogradSetIsRecording(int is_recording, int *prev) {
  note_newer_client();
  Scope s;
  api_enter(&s, __func__);
  RET(&s, prev, s.mode.recording);
  if (!s.failed) thread_mode()->recording = is_recording;
  return api_leave(&s);
}

int MXAutogradSetIsTraining(int is_training, int *prev) {
  Scope s;
  api_enter(&s, __func__);
  RET(&s, prev, s.mode.training);
  if (!s.failed) set_training_as_client_expects(client_mode(), is_training);
  return api_leave(&s);
}

int MXAutogradIsRecording(bool *curr) {
  Scope s;
  api_enter(&s, __func__);
  RET(&s, curr, s.mode.recording);
  return api_leave(&s);
}

int MXAutogradIsTraining(bool *curr) {
  Scope s;
  api_enter(&s, __func__);
  RET(&s, curr, s.mode.training);
  return api_leave(&s);
}

int MXAGAutogradSetMode(int mask, int flags) {
  Mode *mode = thread_mode();
  int previous = (mode->recording ? MXAG_RECORDING : 0) | (mode->training ? MXAG_TRAINING : 0);
  if (mask & MXAG_TRAINING) mode->training = flags & MXAG_TRAINING;
  if (mask & MXAG_RECORDING) {
    mode->recording = flags & MXAG_RECORDING;
    client_mode()->recording_is_implied = false;
    note_recording_choice(mode->recording);
  }
  return previous;
}

int MXAGSetAnomalyMode(int enabled) {
  bool previous = thread_mode()->finds_anomalies;
  thread_mode()->finds_anomalies = enabled;
  return previous;
}
