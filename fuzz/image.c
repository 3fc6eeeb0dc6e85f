// Reads and decodes the input as a texture.
#include "material/image.h"
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    hw_config config = fuzz_config();
    hw_context *context = hw_context_create(&config);
    hw_task *task = hw_call_begin(context);
    if (HW_TRY(task)) {
        hw_arena *arena = hw_scratch_begin(task);
        const hw_image *image =
            hw_image_from_bytes(arena, "input", (hw_bytes){(const char *)data, size});
        if (image) {
            hw_decode_image(arena, image);
        }
    }
    fuzz_check(context, hw_call_end(task));
    hw_context_destroy(context);
    return 0;
}
