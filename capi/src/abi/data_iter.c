#include "abi/api.h"
#include "abi/operator_signature.h"
#include "base/handle.h"
#include "formats/picture_codec.h"
#include "services/data/kinds.h"

/* A kind's address is its handle. */
static const IteratorKind *const kinds[] = {&csv_iterator,         &libsvm_iterator,      &mnist_iterator,
                                            &picture_iterators[0], &picture_iterators[1], &picture_iterators[2],
                                            &picture_iterators[3], &picture_iterators[4], &picture_iterators[5]};

static const IteratorKind *arg_kind(Scope *s, const void *creator) {
  for (int i = 0; i < COUNT_OF(kinds); i++)
    if (creator == kinds[i]) return kinds[i];
  fail(s, "creator: expected a handle from MXListDataIters, got %p", creator);
  return NULL;
}

static DataIterator *arg_iterator(Scope *s, DataIterHandle handle) {
  return claim_iterator(s, handle_pin(s, handle, &data_iterator_type, "handle", -1));
}

/* NULL unless it has a current batch. */
static const DataIterator *arg_batch(Scope *s, DataIterHandle handle) {
  const DataIterator *iterator = arg_iterator(s, handle);
  return iterator && require_batch(s, iterator) ? iterator : NULL;
}

int MXListDataIters(uint32_t *out_size, void ***out_array) {
  Scope s;
  api_enter(&s, __func__);
  ARG_POINTER(&s, out_array);
  RET(&s, out_size, COUNT_OF(kinds));
  RET(&s, out_array, (void **)kinds);
  return api_leave(&s);
}

/* Describes the parameters of all the kind's tables as an operator's are described. */
static const Signature *describe_parameters(Scope *s, const IteratorKind *kind) {
  VECTOR(Attr) all = {0};
  for (int i = 0; i < MAX_PARAMETER_TABLES && kind->tables[i]; i++)
    for (int k = 0; k < kind->tables[i]->count; k++) (void)VECTOR_PUSH(s, &all, kind->tables[i]->attrs[k]);
  const AttrTable table = {.count = (int)all.count, .attrs = all.items};
  const Signature *signature = s->failed ? NULL : signature_of(s, &(Op){.attrs = &table}, kind);
  VECTOR_FREE(&all);
  return signature;
}

int MXDataIterGetIterInfo(void *creator, const char **name, const char **description, uint32_t *num_args,
                          const char ***arg_names, const char ***arg_type_infos, const char ***arg_descriptions) {
  Scope s;
  api_enter(&s, __func__);
  const IteratorKind *kind = arg_kind(&s, creator);
  const Signature *signature = kind ? describe_parameters(&s, kind) : NULL;
  if (signature) {
    const char **texts = (const char **)signature->texts;
    RET(&s, name, kind->name);
    RET(&s, description, kind->doc);
    RET(&s, num_args, (uint32_t)signature->count);
    RET(&s, arg_names, texts);
    RET(&s, arg_type_infos, texts + signature->count);
    RET(&s, arg_descriptions, texts + 2 * (size_t)signature->count);
  }
  return api_leave(&s);
}

int MXDataIterCreateIter(DataIterCreator creator, uint32_t num_param, const char **keys, const char **vals,
                         DataIterHandle *out) {
  Scope s;
  api_enter(&s, __func__);
  const IteratorKind *kind = arg_kind(&s, creator);
  int count = arg_pairs(&s, num_param, keys, vals);
  if (ARG_POINTER(&s, out)) ret_handle(&s, out, new_iterator(&s, kind, count, keys, vals));
  return api_leave(&s);
}

int MXAGDataIterCreateFromArrays(int num_arrays, NDArrayHandle *arrays, int num_params, const char **keys,
                                 const char **vals, DataIterHandle *out) {
  Scope s;
  api_enter(&s, __func__);
  int num_sources = arg_count(&s, num_arrays, arrays, "arrays"), count = arg_pairs(&s, num_params, keys, vals);
  const Val *sources = arg_arrays(&s, num_sources, arrays, "arrays");
  if (ARG_POINTER(&s, out)) ret_handle(&s, out, new_array_iterator(&s, sources, num_sources, count, keys, vals));
  return api_leave(&s);
}

int MXDataIterFree(DataIterHandle handle) { return api_free(__func__, handle, &data_iterator_type); }

int MXDataIterBeforeFirst(DataIterHandle handle) {
  Scope s;
  api_enter(&s, __func__);
  restart_iterator(arg_iterator(&s, handle));
  return api_leave(&s);
}

int MXDataIterNext(DataIterHandle handle, int *out) {
  Scope s;
  api_enter(&s, __func__);
  ARG_POINTER(&s, out);
  bool has_batch = next_batch(&s, arg_iterator(&s, handle));
  RET(&s, out, has_batch);
  return api_leave(&s);
}

static Val batch_array(Scope *s, const DataIterator *iterator, int position) {
  return iterator && REQUIRE(s, position < iterator->num_arrays,
                             "handle: expected an iterator with labels, got one over a single array")
             ? alias_of(hold(s, iterator->arrays.items[position]))
             : poison(s);
}

static int get_array(const char *call, DataIterHandle handle, int position, NDArrayHandle *out) {
  Scope s;
  api_enter(&s, call);
  ret_array(&s, out, batch_array(&s, arg_batch(&s, handle), position));
  return api_leave(&s);
}

int MXDataIterGetData(DataIterHandle handle, NDArrayHandle *out) { return get_array(__func__, handle, 0, out); }
int MXDataIterGetLabel(DataIterHandle handle, NDArrayHandle *out) { return get_array(__func__, handle, 1, out); }

int MXAGDataIterGetArrays(DataIterHandle handle, int *out_size, NDArrayHandle **out_arrays) {
  Scope s;
  api_enter(&s, __func__);
  const DataIterator *iterator = arg_batch(&s, handle);
  int count = iterator ? iterator->num_arrays : 0;
  Val *arrays = SCRATCH(&s, Val, count);
  for (int i = 0; arrays && i < count; i++) arrays[i] = batch_array(&s, iterator, i);
  if (ARG_POINTER(&s, out_size) && ARG_POINTER(&s, out_arrays)) ret_array_list(&s, arrays, count, out_size, out_arrays);
  return api_leave(&s);
}

int MXDataIterGetIndex(DataIterHandle handle, uint64_t **out_index, uint64_t *out_size) {
  Scope s;
  api_enter(&s, __func__);
  const DataIterator *iterator = arg_batch(&s, handle);
  size_t count = iterator ? iterator->indices.count : 0;
  uint64_t *indices = ret_buffer(&s, SHELF_CODES, count, sizeof *indices);
  if (indices && iterator) memcpy(indices, iterator->indices.items, count * sizeof *indices);
  RET(&s, out_index, indices);
  RET(&s, out_size, count);
  return api_leave(&s);
}

int MXDataIterGetPadNum(DataIterHandle handle, int *pad) {
  Scope s;
  api_enter(&s, __func__);
  const DataIterator *iterator = arg_batch(&s, handle);
  if (iterator) RET(&s, pad, (int)iterator->pad);
  return api_leave(&s);
}

int MXAGDataIterGetLength(DataIterHandle handle, int64_t *out) {
  Scope s;
  api_enter(&s, __func__);
  const DataIterator *iterator = handle_pin(&s, handle, &data_iterator_type, "handle", -1);
  if (iterator) RET(&s, out, count_batches(iterator));
  return api_leave(&s);
}

_Static_assert((int)MXAG_IMAGE_JPEG == PICTURE_JPEG && (int)MXAG_IMAGE_PNG == PICTURE_PNG &&
                   (int)MXAG_IMAGE_INTERRUPTED == CODEC_INTERRUPTED &&
                   (int)MXAG_IMAGE_MESSAGE_BYTES == CODEC_MESSAGE_BYTES,
               "the header's codes are the library's");

int MXAGSetImageDecoder(MXAGImageDecoder callback, void *context) {
  set_image_decoder(callback, context);
  return 0;
}
