// Runs a stage on a triangle soup. The first byte picks the stage and its modes, and the second the
// scale; then each two bytes are a corner. Corners lie on a small lattice, or just off it, which
// makes the coincident, collinear and coplanar cases common.
#include "harness.h"

enum { HEADER_SIZE = 2, CORNER_SIZE = 2, MAX_TRIANGLES = 48 };

// Powers of two keep a lattice exact, and the others round it.
static const hw_vec3 SCALES[] = {
    {1, 1, 1}, {0.1, 0.3, 0.7}, {1, 1, 1e-3}, {1, 1e-9, 1}, {1e-4, 1e-4, 1e-4}};
static const double NUDGES[] = {0, 1e-15, -1e-12, 1e-9, -1e-6, 1e-3, -0.05, 0.4};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    size_t count = size > HEADER_SIZE ? (size - HEADER_SIZE) / CORNER_SIZE / 3 : 0;
    if (count == 0 || count > MAX_TRIANGLES) {
        return 0;
    }
    hw_vec3 scale = SCALES[data[1] % (sizeof SCALES / sizeof SCALES[0])];
    hw_vec3 vertices[3 * MAX_TRIANGLES];
    hw_triangle triangles[MAX_TRIANGLES];
    for (uint32_t i = 0; i < 3 * count; i++) {
        const uint8_t *corner = data + HEADER_SIZE + CORNER_SIZE * i;
        double xyz[3] = {corner[0] & 3, corner[0] >> 2 & 3, corner[0] >> 4 & 3};
        xyz[(corner[1] >> 3) % 3] += NUDGES[corner[1] & 7];
        vertices[i] = (hw_vec3){xyz[0] * scale.x, xyz[1] * scale.y, xyz[2] * scale.z};
        triangles[i / 3].v[i % 3] = i;
    }
    hw_config config = fuzz_config();
    hw_context *context = hw_context_create(&config);
    fuzz_run_stage(context, data[0] % ALL_STAGES, &(hw_mesh){vertices, 3 * count, triangles, count},
                   data[0] / ALL_STAGES);
    hw_context_destroy(context);
    return 0;
}
