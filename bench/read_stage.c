// The twin of run_openusd.py: opens a stage, and reads its transforms and mesh arrays.
// bench_usd.py builds it.
#include <stdio.h>

#include "import/usd/importer.h"

static const char *const MESH_ARRAYS[] = {"points",  "faceVertexCounts", "faceVertexIndices",
                                          "normals", "primvars:normals", "primvars:st"};

static void read_children(hw_usd_importer *importer, const hw_usd_prim *parent, hw_affine above) {
    for (const hw_usd_prim *prim = hw_usd_first_child(parent); prim;
         prim = hw_usd_next_sibling(prim)) {
        importer->scratch = hw_scratch_begin(importer->task);
        hw_affine world = hw_usd_world_of(importer, prim, above, NULL);
        for (size_t i = 0; hw_equal(prim->type_name, "Mesh") && i < HW_COUNT_OF(MESH_ARRAYS); i++) {
            hw_usd_get(importer->scratch, prim, MESH_ARRAYS[i]);
        }
        hw_scratch_end(importer->scratch);
        read_children(importer, prim, world);
    }
}

int main(int argc, char **argv) {
    double start = hw_now();
    hw_context *context = argc == 2 ? hw_context_create(NULL) : NULL;
    if (!context) {
        fputs("usage: read_stage STAGE\n", stderr);
        return 2;
    }
    hw_task *task = hw_call_begin(context);
    if (HW_TRY(task)) {
        const hw_usd_stage *stage = hw_usd_open_stage(task, hw_scratch_begin(task), argv[1], NULL);
        double opened = hw_now();
        hw_usd_importer importer = {.task = task, .stage_to_scene = hw_identity_affine()};
        read_children(&importer, hw_usd_root(stage), hw_identity_affine());
        printf("{\"open_s\": %g, \"wall_s\": %g}\n", opened - start, hw_now() - start);
    }
    bool failed = hw_call_end(task) != HW_OK;
    fputs(hw_error_message(context), stderr);
    hw_context_destroy(context);
    return failed;
}
