/* The kinds of iterator. */
#pragma once

#include "services/data/iterator.h"

extern const IteratorKind csv_iterator, libsvm_iterator, mnist_iterator;

enum { PICTURE_KINDS = 6 };
extern const IteratorKind picture_iterators[PICTURE_KINDS];

/* Batches of the rows of dense or csr arrays, which it keeps alive and reads as each batch is made. */
DataIterator *new_array_iterator(Scope *s, const Val *arrays, int num_arrays, int count, const char *const *keys,
                                 const char *const *values);
