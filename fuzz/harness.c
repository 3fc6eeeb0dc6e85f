#include "harness.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static char folder[PATH_MAX / 2];

static void require(bool condition, const char *problem) {
    if (!condition) {
        fprintf(stderr, "fuzz: %s\n", problem);
        abort();
    }
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_folder(void) {
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *fuzz_path(const char *name) {
    static char path[PATH_MAX];
    if (!*folder) {
        const char *parent = getenv("TMPDIR");
        snprintf(folder, sizeof folder, "%s/hullwright-fuzz-XXXXXX", parent ? parent : P_tmpdir);
        require(mkdtemp(folder), "cannot make a temporary folder");
        atexit(remove_folder);
    }
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

void fuzz_write(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    require(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0,
            "cannot write a file");
}

hw_config fuzz_config(void) {
    hw_config config = hw_default_config();
    config.threads = 1;
    config.cache = false;
    config.limits.max_file_size = config.limits.max_decompressed_size = 1 << 24;
    config.limits.max_triangles = config.limits.max_grid_cells = 1 << 20;
    config.limits.max_prims = config.limits.max_instances = 1 << 12;
    config.limits.max_image_pixels = 1 << 16;
    return config;
}

bool fuzz_check(const hw_context *context, hw_status status) {
    const char *message = hw_error_message(context);
    require(status != HW_ERROR_INTERNAL && status != HW_ERROR_MEMORY, message);
    require((status == HW_OK) == !*message, "the status and the message disagree");
    return status == HW_OK;
}

static void check_indices(const void *indices, size_t count, size_t limit) {
    for (size_t i = 0; i < count; i++) {
        require(((const uint32_t *)indices)[i] < limit, "an index is out of range");
    }
}

static void check_mesh(const hw_mesh *mesh) {
    check_indices(mesh->triangles, 3 * mesh->triangle_count, mesh->vertex_count);
}

static hw_options coarse_options(fuzz_stage stage, unsigned modes) {
    hw_options options = hw_default_options();
    options.decompose.threshold = 0.3;
    options.decompose.apx_mode = modes & 1 ? HW_APX_BOX : HW_APX_HULL;
    options.decompose.enclose = modes & 2;
    options.decompose.pca = modes & 4;
    options.decompose.extrude = modes & 8;
    options.decompose.max_ch_vertex = modes & 16 ? 8 : 256;
    options.decimate.decimate_face_num = stage == STAGE_DECOMPOSE && modes ? 500 : 8;
    options.remesh.edge_length_ratio = options.tet.tet_size_ratio = 0.3;
    options.tet.tet_tolerance = 0.2;
    options.tet.max_tets = options.particle.max_particles = 5000;
    options.sdf.sdf_min_res = options.sdf.sdf_max_res = 16;
    options.particle.particle_size = 1;
    return options;
}

void fuzz_run_stage(hw_context *context, fuzz_stage stage, const hw_mesh *mesh, unsigned modes) {
    hw_options options = coarse_options(stage, modes);
    hw_hulls *hulls = NULL;
    hw_surface *surface = NULL;
    hw_tets *tets = NULL;
    hw_sdf *sdf = NULL;
    hw_particles *particles = NULL;
    hw_status status =
        stage == STAGE_DECOMPOSE        ? hw_decompose(context, mesh, &options, &hulls)
        : stage == STAGE_REMESH         ? hw_remesh(context, mesh, &options, &surface)
        : stage == STAGE_WATERTIGHTEN   ? hw_watertighten(context, mesh, &options, &surface)
        : stage == STAGE_DECIMATE       ? hw_decimate(context, mesh, &options, &surface)
        : stage == STAGE_TETRAHEDRALIZE ? hw_tetrahedralize(context, mesh, &options, &tets)
        : stage == STAGE_SDF            ? hw_signed_distance(context, mesh, &options, &sdf)
                                        : hw_sample(context, mesh, &options, &particles);
    require(status != HW_ERROR_ARGUMENT, hw_error_message(context));
    fuzz_check(context, status);
    for (size_t i = 0; hulls && i < hulls->count; i++) {
        check_mesh(&hulls->hulls[i]);
    }
    if (surface) {
        check_mesh(&surface->mesh);
    }
    if (tets) {
        check_indices(tets->tets, 4 * tets->tet_count, tets->vertex_count);
        check_indices(tets->boundary, 3 * tets->boundary_count, tets->vertex_count);
    }
    const void *results[] = {hulls, surface, tets, sdf, particles};
    for (size_t i = 0; i < sizeof results / sizeof results[0]; i++) {
        hw_free(results[i]);
    }
}
