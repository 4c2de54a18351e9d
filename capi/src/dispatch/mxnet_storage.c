#include "dispatch/mxnet_storage.h"

#include "base/text.h"

static atomic_bool frontend_seen;

void note_mxnet_frontend(void) { atomic_store(&frontend_seen, true); }

bool follows_mxnet_storage(const Scope *s) { return atomic_load(&frontend_seen) && !starts_with(s->call, "MXAG"); }
