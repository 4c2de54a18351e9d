/* For the targets that read a file through a data iterator. */
#pragma once

#include <string.h>
#include <unistd.h>

#include "target.h"

enum { MOST_PARAMETERS = 32 };

typedef void (*BatchCheck)(NDArrayHandle data);

static DataIterCreator creator_named(const char *wanted) {
  uint32_t count, num_args;
  DataIterCreator *creators;
  const char *name, *description, **names, **types, **descriptions;
  MUST(MXListDataIters(&count, &creators));
  for (uint32_t i = 0; i < count; i++) {
    MUST(MXDataIterGetIterInfo(creators[i], &name, &description, &num_args, &names, &types, &descriptions));
    if (strcmp(name, wanted) == 0) return creators[i];
  }
  return NULL;
}

/* The examples in one pass over a file with this content, or -1 if it is refused. `parameters` has keys and values in
 * turn, and then NULL. The first key's value is left out: it is the file's name. */
static int64_t count_examples(const char *kind, const void *content, size_t size, const char *const *parameters,
                              BatchCheck check) {
  char path[] = P_tmpdir "/mxautograd-fuzz-XXXXXX";
  int file = mkstemp(path), has_batch = 1, pad;
  CHECK(file >= 0 && write(file, content, size) == (ssize_t)size && close(file) == 0);
  const char *keys[MOST_PARAMETERS] = {"batch_size", "round_batch", *parameters++};
  const char *values[MOST_PARAMETERS] = {"3", "False", path};
  uint32_t count = 3;
  for (; *parameters; parameters += 2, count++) keys[count] = parameters[0], values[count] = parameters[1];
  DataIterHandle iterator = NULL;
  int64_t examples = MXDataIterCreateIter(creator_named(kind), count, keys, values, &iterator);
  while (examples >= 0 && has_batch) {
    if (MXDataIterNext(iterator, &has_batch) != 0) examples = -1;
    if (examples < 0 || !has_batch) break;
    NDArrayHandle data, label;
    MUST(MXDataIterGetData(iterator, &data));
    MUST(MXDataIterGetLabel(iterator, &label));
    MUST(MXDataIterGetPadNum(iterator, &pad));
    CHECK(pad >= 0 && pad < 3);
    examples += 3 - pad;
    if (check) check(data);
    MUST(MXNDArrayFree(data));
    MUST(MXNDArrayFree(label));
  }
  MUST(MXDataIterFree(iterator));
  MUST(unlink(path));
  return examples;
}
