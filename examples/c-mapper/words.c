// A mapper that emits each word of a line with the count 1, straight on the WIT. `wit/types.wit` gives
// the layout of a batch. Words are spans of the batch that came in, so no text is copied.
//
// In wit-bindgen's C, an export frees its arguments, and the bindings free what it returns.

#include "mapper_plugin.h"

#include <stdlib.h>

// Words in a batch that goes out.
enum { CAPACITY = 8192 };

typedef struct {
    uint32_t start, end;
} span;

static span words[CAPACITY];
static int64_t ones[CAPACITY];

void exports_millrace_plugin_plugin_describe(exports_millrace_plugin_plugin_description_t *description) {
    *description = (exports_millrace_plugin_plugin_description_t){0};
    mapper_plugin_string_dup(&description->name, "c-words");
    mapper_plugin_string_dup(&description->version, "0.1.0");
    mapper_plugin_string_dup(&description->about, "Emits each word with the count 1");
}

// It declares no options, so the host gives none.
bool exports_millrace_plugin_plugin_configure(exports_millrace_plugin_plugin_list_tuple2_string_option_value_t *options,
                                              mapper_plugin_string_t *error) {
    for (size_t row = 0; row < CAPACITY; row++) ones[row] = 1;
    return true;
}

static millrace_plugin_types_data_type_t plain_type(millrace_plugin_types_kind_t kind) {
    millrace_plugin_types_node_t *node = calloc(1, sizeof *node);
    if (!node) abort();
    node->kind = kind;
    return (millrace_plugin_types_data_type_t){node, 1};
}

bool exports_millrace_plugin_mapper_open(millrace_plugin_types_record_type_t *input,
                                         millrace_plugin_types_stage_t *stage, mapper_plugin_string_t *error) {
    bool takes_text = input->value.ptr[0].kind == MILLRACE_PLUGIN_TYPES_KIND_TEXT;
    millrace_plugin_types_record_type_free(input);
    if (!takes_text) {
        mapper_plugin_string_dup(error, "it takes (any, text)");
        return false;
    }
    stage->output.key = plain_type(MILLRACE_PLUGIN_TYPES_KIND_TEXT);
    stage->output.value = plain_type(MILLRACE_PLUGIN_TYPES_KIND_INT64);
    stage->stateless = true;
    return true;
}

void exports_millrace_plugin_mapper_start(mapper_plugin_list_u8_t *path, mapper_plugin_string_t *tag) {
    mapper_plugin_list_u8_free(path);
    mapper_plugin_string_free(tag);
}

static void emit(uint32_t rows, mapper_plugin_list_u8_t heap) {
    mapper_plugin_list_u8_t buffers[] = {
        {(uint8_t *)words, rows * sizeof *words}, heap, {(uint8_t *)ones, rows * sizeof *ones}};
    millrace_plugin_batches_column_t columns[] = {{.rows = rows, .values = 0, .heap = 1}, {.rows = rows, .values = 2}};
    millrace_plugin_emitter_emit(0, &(millrace_plugin_emitter_list_column_t){columns, 2},
                                 &(mapper_plugin_list_list_u8_t){buffers, 3}, &(mapper_plugin_list_u64_t){0});
}

static bool is_space(uint8_t byte) {
    return byte <= ' ' && (byte == ' ' || byte == '\t' || byte == '\n' || byte == '\r' || byte == '\f');
}

bool exports_millrace_plugin_mapper_map(exports_millrace_plugin_mapper_list_column_t *columns,
                                        mapper_plugin_list_list_u8_t *buffers, millrace_plugin_types_failure_t *error) {
    // The key's columns come first, and text is one column.
    millrace_plugin_batches_column_t lines = columns->ptr[columns->len - 1];
    const span *spans = (const span *)buffers->ptr[lines.values].ptr;
    mapper_plugin_list_u8_t heap = buffers->ptr[lines.heap];
    uint32_t rows = 0;
    for (uint32_t line = 0; line < lines.rows; line++) {
        for (uint32_t at = spans[line].start, end = spans[line].end; at < end; at++) {
            uint32_t start = at;
            while (at < end && !is_space(heap.ptr[at])) at++;
            if (at > start) words[rows++] = (span){start, at};
            if (rows == CAPACITY) {
                emit(rows, heap);
                rows = 0;
            }
        }
    }
    emit(rows, heap);
    exports_millrace_plugin_mapper_list_column_free(columns);
    mapper_plugin_list_list_u8_free(buffers);
    return true;
}

bool exports_millrace_plugin_mapper_finish(millrace_plugin_types_failure_t *error) { return true; }
