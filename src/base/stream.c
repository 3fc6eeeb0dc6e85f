#include "base/stream.h"

#include "base/math.h"
#include "base/parallel.h"

enum { SPILL_SIZE = 1 << 18, BLOCK_ITEMS = 4096, WAVE_BLOCKS = 16 };

static void write_out(hw_task *task, hw_stream *stream, const void *bytes, size_t size) {
    hw_check_cancel(task);
    if (!stream->is_begun) {
        hw_outputs_add(stream->outputs, stream->path, bytes, size);
        stream->is_begun = true;
    } else if (size > 0) {
        hw_outputs_extend(task, stream->outputs, bytes, size);
    }
}

void hw_flush(hw_stream *stream) {
    if (stream->outputs) {
        hw_text *text = &stream->text;
        write_out(hw_arena_task(text->arena), stream, text->items, text->count);
        text->count = 0;
    }
}

void hw_spill(hw_stream *stream) {
    if (stream->text.count >= SPILL_SIZE) {
        hw_flush(stream);
    }
}

void hw_stream_bytes(hw_stream *stream, const void *bytes, size_t size) {
    if (stream->outputs && size >= SPILL_SIZE) {
        hw_flush(stream);
        write_out(hw_arena_task(stream->text.arena), stream, bytes, size);
    } else {
        hw_append_bytes(&stream->text, bytes, size);
        hw_spill(stream);
    }
}

// While the blocks of one wave are printed, those of the wave before go to the file.
typedef struct wave {
    hw_stream *stream;
    hw_item_printer *print;
    const void *user;
    size_t first, count; // Its first item, and how many there are in all waves.
    hw_text *printing, *writing;
} wave;

static void run_wave(hw_task *task, hw_arena *out, size_t index, void *user) {
    (void)out;
    const wave *work = user;
    if (index == 0) {
        for (size_t i = 0; i < WAVE_BLOCKS && work->stream->outputs; i++) {
            write_out(task, work->stream, work->writing[i].items, work->writing[i].count);
        }
        return;
    }
    hw_text block = work->printing[index - 1]; // Neighbours would share a cache line.
    block.count = 0;
    size_t begin = work->first + (index - 1) * BLOCK_ITEMS;
    for (size_t i = begin; i < hw_min_size(begin + BLOCK_ITEMS, work->count); i++) {
        work->print(&block, i, work->user);
    }
    work->printing[index - 1] = block;
}

static void print_in_waves(wave *work, size_t most_size) {
    hw_stream *stream = work->stream;
    hw_task *task = hw_arena_task(stream->text.arena);
    hw_arena *scratch = hw_scratch_begin(task);
    // A block has all the room that it may need, since other threads may not grow it.
    hw_text blocks[2][WAVE_BLOCKS] = {0};
    for (size_t i = 0; i < 2 * (size_t)WAVE_BLOCKS; i++) {
        HW_RESERVE(scratch, &blocks[i % 2][i / 2], (BLOCK_ITEMS + 1) * most_size);
    }
    hw_flush(stream);
    const size_t wave_items = (size_t)WAVE_BLOCKS * BLOCK_ITEMS;
    for (size_t turn = 0; work->first < work->count + wave_items; turn++) {
        work->printing = blocks[turn % 2];
        work->writing = blocks[1 - turn % 2];
        hw_parallel_for(task, NULL, 1 + WAVE_BLOCKS, run_wave, work);
        for (size_t i = 0; i < WAVE_BLOCKS && !stream->outputs; i++) {
            hw_append_bytes(&stream->text, work->printing[i].items, work->printing[i].count);
        }
        work->first += wave_items;
    }
    hw_scratch_end(scratch);
}

void hw_stream_items(hw_stream *stream, size_t count, size_t most_size, hw_item_printer *print,
                     const void *user) {
    if (count > 2 * (size_t)BLOCK_ITEMS) {
        print_in_waves(&(wave){stream, print, user, .count = count}, most_size);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        print(&stream->text, i, user);
    }
    hw_spill(stream);
}
