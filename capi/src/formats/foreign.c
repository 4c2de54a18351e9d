#include "formats/foreign.h"

#include <string.h>

#define ONNX_ADVICE "make a checkpoint of it with `python -m mxautograd convert MODEL.onnx PREFIX`"

#define SIGNATURE(bytes, description) \
  { bytes, sizeof(bytes) - 1, description }

static const struct {
  const char *bytes;
  size_t length;
  const char *description;
} signatures[] = {
    SIGNATURE("version https://git-lfs", "a Git LFS pointer; fetch the real file with `git lfs pull`"),
    SIGNATURE("/annex/objects/", "a git-annex pointer; fetch the real file with `git annex get`"),
    SIGNATURE("PK\x03\x04", "a zip archive, as .npz and PyTorch files also are; unpack or convert it"),
    SIGNATURE("\x1f\x8b", "gzip data; unpack it first"),
    SIGNATURE("BZh", "bzip2 data; unpack it first"),
    SIGNATURE("\xfd\x37zXZ", "xz data; unpack it first"),
    SIGNATURE("\x28\xb5\x2f\xfd", "zstd data; unpack it first"),
    SIGNATURE("\x93NUMPY", "a NumPy .npy file; read it with numpy.load"),
    SIGNATURE("\x89HDF", "an HDF5 file"),
    SIGNATURE("\x80\x02", "a Python pickle"),
    SIGNATURE("\x80\x03", "a Python pickle"),
    SIGNATURE("\x80\x04", "a Python pickle"),
    SIGNATURE("\x80\x05", "a Python pickle"),
    SIGNATURE("\xff\xfe", "UTF-16 text; save it as UTF-8"),
    SIGNATURE("\xfe\xff", "UTF-16 text; save it as UTF-8"),
    SIGNATURE("\x12\x01\0\0\0\0\0\0", "a .params file; load it as arrays"),
};

/* The header's length has 64 bits, of which the upper 32 are zeros in any real file and in no text. The brace tells a
 * header of 0x112 bytes from a .params file, which starts with that number and then zeros. */
bool is_safetensors(const Source *source) { return memcmp(source->opening + 4, "\0\0\0\0{", 5) == 0; }

/* ONNX has no signature. Its writers start with field 1 of a protocol buffer, a small version number, and go on with
 * one of the fields 2 to 8. */
static bool is_onnx(const Source *source) {
  enum { VERSION_TAG = 0x08, MAX_VERSION = 31 };
  const char *at = source->opening;
  return at[0] == VERSION_TAG && at[1] > 0 && at[1] <= MAX_VERSION && at[2] &&
         strchr("\x12\x1a\x22\x28\x32\x3a\x42", at[2]);
}

void explain_missing_file(Scope *s, const char *path) {
  if (!strstr(path, ".onnx-symbol.json")) return;
  size_t used = strlen(s->message);
  (void)snprintf(s->message + used, sizeof s->message - used, "; if the prefix names an ONNX model, " ONNX_ADVICE);
}

static bool is_plain_text(const Source *source) {
  for (uint64_t i = 0; i < MIN(source->size, OPENING_BYTES); i++) {
    unsigned char byte = (unsigned char)source->opening[i];
    if (byte > '~' || (byte < ' ' && byte != '\t' && byte != '\r' && byte != '\n')) return false;
  }
  return true;
}

static const char *first_bytes(const Source *source) {
  enum { SHOWN = 8 };
  Text text = {0};
  text_print(source->scope, &text, "something that starts with the bytes");
  for (uint64_t i = 0; i < MIN(source->size, SHOWN); i++)
    text_print(source->scope, &text, " %02x", (unsigned char)source->opening[i]);
  return text_finish(source->scope, &text);
}

const char *describe_content(const Source *source) {
  if (source->size == 0) return "an empty file";
  if (is_safetensors(source)) return "a safetensors file, which holds no graph; load it as arrays";
  if (is_onnx(source)) return "an ONNX model; " ONNX_ADVICE;
  for (int i = 0; i < COUNT_OF(signatures); i++)
    if (source->size >= signatures[i].length && memcmp(source->opening, signatures[i].bytes, signatures[i].length) == 0)
      return signatures[i].description;
  char opening[OPENING_BYTES + 1] = "";
  memcpy(opening, source->opening, OPENING_BYTES);
  char first = opening[strspn(opening, BYTE_ORDER_MARK " \t\r\n")];
  if (first == '<') return "HTML or XML, perhaps the error page of a download";
  if (first == '{') return "JSON, perhaps a symbol file; load that as a Symbol";
  return is_plain_text(source)
             ? scope_print(source->scope, "text that starts with '%.*s'", (int)strcspn(opening, "\r\n"), opening)
             : first_bytes(source);
}
