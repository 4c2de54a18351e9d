#include "formats/record_io.h"

#include "abi/api.h"
#include "base/handle.h"

static RecordFile *arg_file(Scope *s, RecordIOHandle handle, const ObjectType *type) {
  return handle_pin(s, handle, type, "handle", -1);
}

static int create(const char *call, const char *uri, const ObjectType *type, RecordIOHandle *out) {
  Scope s;
  api_enter(&s, call);
  if (ARG_POINTER(&s, uri) && ARG_POINTER(&s, out)) ret_handle(&s, out, open_record_file(&s, uri, type));
  return api_leave(&s);
}

static int tell(const char *call, RecordIOHandle handle, const ObjectType *type, size_t *pos) {
  Scope s;
  api_enter(&s, call);
  size_t position = record_position(&s, arg_file(&s, handle, type));
  RET(&s, pos, position);
  return api_leave(&s);
}

int MXRecordIOWriterCreate(const char *uri, RecordIOHandle *out) {
  return create(__func__, uri, &record_writer_type, out);
}
int MXRecordIOReaderCreate(const char *uri, RecordIOHandle *out) {
  return create(__func__, uri, &record_reader_type, out);
}
int MXRecordIOWriterFree(RecordIOHandle handle) { return api_free(__func__, handle, &record_writer_type); }
int MXRecordIOReaderFree(RecordIOHandle handle) { return api_free(__func__, handle, &record_reader_type); }
int MXRecordIOWriterTell(RecordIOHandle handle, size_t *pos) {
  return tell(__func__, handle, &record_writer_type, pos);
}
int MXRecordIOReaderTell(RecordIOHandle handle, size_t *pos) {
  return tell(__func__, handle, &record_reader_type, pos);
}

int MXRecordIOWriterWriteRecord(RecordIOHandle handle, const char *buf, size_t size) {
  Scope s;
  api_enter(&s, __func__);
  RecordFile *writer = arg_file(&s, handle, &record_writer_type);
  if (size == 0 || ARG_POINTER(&s, buf)) write_record(&s, writer, size ? buf : "", size);
  return api_leave(&s);
}

int MXRecordIOReaderReadRecord(RecordIOHandle handle, const char **buf, size_t *size) {
  Scope s;
  api_enter(&s, __func__);
  RecordFile *reader = arg_file(&s, handle, &record_reader_type);
  Text record = {0};
  bool found = ARG_POINTER(&s, buf) && ARG_POINTER(&s, size) && read_record(&s, reader, &record);
  char *bytes = found ? ret_buffer(&s, SHELF_TEXT, record.count + 1, 1) : NULL;
  if (bytes && record.count) memcpy(bytes, record.items, record.count);
  if (bytes) {
    object_release(reader->latest_record);
    reader->latest_record = object_retain(buffer_owner(bytes));
  }
  RET(&s, buf, bytes);
  RET(&s, size, record.count);
  VECTOR_FREE(&record);
  return api_leave(&s);
}

int MXRecordIOReaderSeek(RecordIOHandle handle, size_t pos) {
  Scope s;
  api_enter(&s, __func__);
  seek_record(&s, arg_file(&s, handle, &record_reader_type), pos);
  return api_leave(&s);
}
