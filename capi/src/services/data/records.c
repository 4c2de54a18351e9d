#include "services/data/records.h"

#include <inttypes.h>
#include <stdlib.h>

#include "formats/text_lines.h"

ATTRS(record_parameters, RecordParameters,
      ATTR(RecordParameters, path_imgrec, TEXT, REQUIRED, "The RecordIO file of pictures."),
      ATTR(RecordParameters, path_imgidx, TEXT, "",
           "Its index, which spares a scan of the file to shuffle or part it."),
      ATTR(RecordParameters, path_imglist, TEXT, "", "A .lst file, whose labels replace those in the records."),
      ATTR(RecordParameters, label_width, INT, "-1", "Labels of a picture. By default 1, or any number for detection."),
      ATTR(RecordParameters, shuffle, BOOL, "False", "Take the pictures in a new order in each pass."),
      ATTR(RecordParameters, seed, INT, "0", "Of those orders, and of the augmentations."));

static const char *end_of_word(const char *text) { return text + strcspn(text, " \t"); }

/* NULL unless the word is a whole number. */
static const char *read_whole_number(const char *text, uint64_t *number) {
  char *end;
  *number = strtoull(text, &end, 10);
  return *text >= '0' && *text <= '9' && end == end_of_word(text) ? end : NULL;
}

static int compare_numbers(const void *a, const void *b) {
  return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* A line is an id, the labels and the picture's path. */
static void read_list_line(Scope *s, Records *records, const TextLines *lines, const char *line, int64_t label_width) {
  ListEntry entry = {.first = records->listed_labels.count};
  const char *at = read_whole_number(line, &entry.id), *end;
  const char *path = label_width > 0 ? line + strlen(line) : strrchr(line, strchr(line, '\t') ? '\t' : ' ');
  for (; at && at < path && (label_width <= 0 || entry.count < (size_t)label_width); entry.count++) {
    float label = (float)parse_number(at = after_spaces(at), &end);
    at = end > at && end == end_of_word(at) ? end : NULL;
    if (!VECTOR_PUSH(s, &records->listed_labels, label)) return;
  }
  if (at && (int64_t)entry.count >= MAX(label_width, 1))
    (void)VECTOR_PUSH(s, &records->list, entry);
  else
    fail_at_line(s, lines, "expected an id, label_width labels and a path, with tabs between them, got '%.60s'", line);
}

static void read_list(Scope *s, Records *records, const char *path, int64_t label_width) {
  TextLines lines;
  open_lines(s, &lines, path, 0);
  for (const char *line; (line = next_line(s, &lines));) read_list_line(s, records, &lines, line, label_width);
  if (REQUIRE(s, records->list.count > 0, "expected a list of pictures, got a file without any"))
    qsort(records->list.items, records->list.count, sizeof(ListEntry), compare_numbers);
  close_lines(&lines);
}

static void read_index(Scope *s, Records *records, const char *path) {
  TextLines lines;
  open_lines(s, &lines, path, 0);
  for (const char *line; (line = next_line(s, &lines));) {
    uint64_t position;
    if (read_whole_number(after_spaces(end_of_word(line)), &position) && position < records->file->size)
      (void)VECTOR_PUSH(s, &records->order.items, (int64_t)position);
    else
      fail_at_line(s, &lines, "expected a key and a position in %s, got '%.60s'", records->file->path.items, line);
  }
  if (REQUIRE(s, records->order.items.count > 0, "expected an index of records, got a file without any"))
    qsort(records->order.items.items, records->order.items.count, sizeof(int64_t), compare_numbers);
  close_lines(&lines);
}

static void scan_positions(Scope *s, Records *records) {
  for (uint64_t start = 0, next = 0; read_record_at(s, records->file, &next, NULL); start = next)
    (void)VECTOR_PUSH(s, &records->order.items, (int64_t)start);
}

void open_records(Scope *s, Records *records, const RecordParameters *parameters, const PartParameters *parts,
                  int64_t label_width) {
  part_of(s, parts, 0);
  records->file = object_retain(open_streamed_file(s, parameters->path_imgrec));
  if (!records->file || !REQUIRE(s, records->file->size > 0, "expected a RecordIO file, got an empty file")) return;
  read_record_at(s, records->file, &(uint64_t){0}, NULL);
  records->shuffles = parameters->shuffle;
  records->random = stream_for_part((uint64_t)parameters->seed, parts);
  records->has_order = *parameters->path_imgidx || parameters->shuffle || parts->num_parts > 1;
  if (*parameters->path_imglist) read_list(s, records, parameters->path_imglist, label_width);
  if (*parameters->path_imgidx)
    read_index(s, records, parameters->path_imgidx);
  else if (records->has_order)
    scan_positions(s, records);
  Order *order = &records->order;
  order->part = part_of(s, parts, (int64_t)order->items.count);
  order->items.count = (size_t)order->part.count;
  if (order->items.count)
    memmove(order->items.items, order->items.items + order->part.first, order->items.count * sizeof(int64_t));
}

void close_records(Records *records) {
  object_release(records->file);
  VECTOR_FREE(&records->order.items);
  VECTOR_FREE(&records->list);
  VECTOR_FREE(&records->listed_labels);
}

void rewind_records(Scope *s, Records *records) {
  records->position = 0;
  records->order.visited = 0;
  if (records->shuffles) shuffle_order(s, &records->order, &records->random);
}

bool next_record(Scope *s, Records *records, Text *bytes) {
  return (!records->has_order || next_in_order(&records->order, &records->position)) &&
         read_record_at(s, records->file, &records->position, bytes);
}

bool unpack_record(Scope *s, const Records *records, const char *bytes, size_t size, LabelledPicture *unpacked) {
  struct RecordHeader {
    uint32_t num_labels; /* that follow the header; with none, the one label is the next field */
    float label;
    uint64_t id, second_id;
  } header = {0};
  if (size >= sizeof header) memcpy(&header, bytes, sizeof header);
  uint64_t before_picture = sizeof header + (uint64_t)header.num_labels * sizeof(float);
  if (!REQUIRE(s, before_picture <= size, "expected a record of labels and a picture, got %zu bytes that are not",
               size))
    return false;
  *unpacked =
      (LabelledPicture){header.id, bytes + (header.num_labels ? sizeof header : offsetof(struct RecordHeader, label)),
                        MAX(header.num_labels, 1), bytes + before_picture, size - (size_t)before_picture};
  if (records->list.count == 0) return true;
  const ListEntry *entry =
      bsearch(&header.id, records->list.items, records->list.count, sizeof *entry, compare_numbers);
  if (!REQUIRE(s, entry, "path_imglist: expected a line for the record with id %" PRIu64 ", got none", header.id))
    return false;
  unpacked->labels = records->listed_labels.items + entry->first;
  unpacked->num_labels = entry->count;
  return true;
}
