#include "abi/old_clients.h"

static atomic_bool newer_client_seen;

void set_training_as_client_expects(ClientMode *client, bool training) {
  client->mode.training = training;
  if (!atomic_load(&newer_client_seen)) client->mode.recording = client->recording_is_implied = training;
}

void note_newer_client(void) { atomic_store(&newer_client_seen, true); }

void review_implied_recording(ClientMode *client) {
  if (atomic_load(&newer_client_seen)) client->mode.recording = client->recording_is_implied = false;
}
