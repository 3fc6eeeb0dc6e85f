// Writers for tetrahedra, distance grids and particles.
#include "hullwright/volume.h"

#include "base/file.h"
#include "base/output.h"
#include "usd/writer.h"

enum { NPY_PREFIX_SIZE = 10, NPY_ALIGNMENT = 64, GMSH_TETRAHEDRON = 4, VTK_TETRA = 10 };

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "arrays are written as they are stored");

static void append_vertices(hw_text *text, const hw_tets *tets, const char *line_end) {
    for (size_t i = 0; i < tets->vertex_count; i++) {
        hw_append_vec3(text, tets->vertices[i]);
        hw_append(text, line_end);
    }
}

static void append_indices(hw_text *text, const uint32_t *indices, int count, int64_t base,
                           const char *line_end) {
    for (int k = 0; k < count; k++) {
        hw_append_integer(text, indices[k] + base);
        hw_append(text, k + 1 < count ? " " : line_end);
    }
}

static void append_medit(hw_text *text, const hw_tets *tets) {
    hw_append_format(text, "MeshVersionFormatted 2\nDimension 3\nVertices\n%zu\n",
                     tets->vertex_count);
    append_vertices(text, tets, " 0\n");
    hw_append_format(text, "Triangles\n%zu\n", tets->boundary_count);
    for (size_t i = 0; i < tets->boundary_count; i++) {
        append_indices(text, tets->boundary[i].v, 3, 1, " 1\n");
    }
    hw_append_format(text, "Tetrahedra\n%zu\n", tets->tet_count);
    for (size_t i = 0; i < tets->tet_count; i++) {
        append_indices(text, tets->tets[i].v, 4, 1, " 1\n");
    }
    hw_append(text, "End\n");
}

// Version 4.1, with one block of nodes and one of tetrahedra: MuJoCo's flexcomp reads no more.
static void append_gmsh(hw_text *text, const hw_tets *tets) {
    hw_append_format(text, "$MeshFormat\n4.1 0 8\n$EndMeshFormat\n$Nodes\n1 %zu 1 %zu\n3 1 0 %zu\n",
                     tets->vertex_count, tets->vertex_count, tets->vertex_count);
    for (size_t i = 0; i < tets->vertex_count; i++) {
        hw_append_integer(text, (int64_t)i + 1);
        hw_append_char(text, '\n');
    }
    append_vertices(text, tets, "\n");
    hw_append_format(text, "$EndNodes\n$Elements\n1 %zu 1 %zu\n3 1 %d %zu\n", tets->tet_count,
                     tets->tet_count, GMSH_TETRAHEDRON, tets->tet_count);
    for (size_t i = 0; i < tets->tet_count; i++) {
        hw_append_integer(text, (int64_t)i + 1);
        hw_append_char(text, ' ');
        append_indices(text, tets->tets[i].v, 4, 1, "\n");
    }
    hw_append(text, "$EndElements\n");
}

static void append_vtk(hw_text *text, const hw_tets *tets) {
    hw_append_format(text,
                     "# vtk DataFile Version 2.0\nHullwright\nASCII\nDATASET UNSTRUCTURED_GRID\n"
                     "POINTS %zu double\n",
                     tets->vertex_count);
    append_vertices(text, tets, "\n");
    hw_append_format(text, "CELLS %zu %zu\n", tets->tet_count, 5 * tets->tet_count);
    for (size_t i = 0; i < tets->tet_count; i++) {
        hw_append(text, "4 ");
        append_indices(text, tets->tets[i].v, 4, 0, "\n");
    }
    hw_append_format(text, "CELL_TYPES %zu\n", tets->tet_count);
    for (size_t i = 0; i < tets->tet_count; i++) {
        hw_append_integer(text, VTK_TETRA);
        hw_append_char(text, '\n');
    }
}

static _Noreturn void refuse_extension(hw_task *task, const char *path, const char *choices) {
    hw_fail(task, HW_ERROR_ARGUMENT, "%s: the name must end in %s", path, choices);
}

static hw_text begin_file(hw_task *task, const void *result, const char *path) {
    if (!result || !path) {
        hw_fail(task, HW_ERROR_ARGUMENT, "the result or the path to write it to is NULL");
    }
    return (hw_text){.arena = hw_scratch_begin(task)};
}

hw_status hw_write_tets(hw_context *context, const hw_tets *tets, const char *path) {
    hw_task *task = hw_call_begin(context);
    if (HW_TRY(task)) {
        hw_text text = begin_file(task, tets, path);
        if (hw_has_extension(path, ".mesh")) {
            append_medit(&text, tets);
        } else if (hw_has_extension(path, ".msh")) {
            append_gmsh(&text, tets);
        } else if (hw_has_extension(path, ".vtk")) {
            append_vtk(&text, tets);
        } else {
            refuse_extension(task, path, ".mesh (Medit), .msh (Gmsh) or .vtk");
        }
        hw_write_file(task, path, text.items, text.count);
    }
    return hw_call_end(task);
}

// One array in NumPy's format, version 1.0.
static hw_bytes npy_array(hw_arena *out, const char *type, const char *shape, const void *data,
                          size_t size) {
    const char *fields =
        hw_format(out, "{'descr': '%s', 'fortran_order': False, 'shape': (%s)}", type, shape);
    size_t blocks = (NPY_PREFIX_SIZE + strlen(fields)) / NPY_ALIGNMENT + 1;
    uint16_t header_size = (uint16_t)(blocks * NPY_ALIGNMENT - NPY_PREFIX_SIZE);
    hw_text text = {.arena = out};
    hw_append_bytes(&text, "\x93NUMPY\x01\x00", NPY_PREFIX_SIZE - sizeof header_size);
    hw_append_bytes(&text, &header_size, sizeof header_size);
    hw_append_format(&text, "%-*s\n", header_size - 1, fields);
    hw_append_bytes(&text, data, size);
    return (hw_bytes){text.items, text.count};
}

hw_status hw_write_sdf(hw_context *context, const hw_sdf *sdf, const char *path) {
    hw_task *task = hw_call_begin(context);
    if (HW_TRY(task)) {
        hw_arena *scratch = begin_file(task, sdf, path).arena;
        if (!hw_has_extension(path, ".npz")) {
            refuse_extension(task, path, ".npz");
        }
        const size_t *counts = sdf->resolution;
        const char *shape = hw_format(scratch, "%zu, %zu, %zu", counts[0], counts[1], counts[2]);
        size_t size = counts[0] * counts[1] * counts[2] * sizeof(float);
        hw_usd_package_file arrays[] = {
            {"distance.npy", npy_array(scratch, "<f4", shape, sdf->distance, size)},
            {"gradient.npy", npy_array(scratch, "<f4", hw_format(scratch, "%s, 3", shape),
                                       sdf->gradient, 3 * size)},
            {"origin.npy", npy_array(scratch, "<f8", "3,", &sdf->origin, sizeof(hw_vec3))},
            {"cell_size.npy", npy_array(scratch, "<f8", "3,", &sdf->cell_size, sizeof(hw_vec3))},
        };
        // Like a .usdz, an .npz is a zip archive of stored files.
        hw_bytes archive = hw_usd_pack(scratch, arrays, HW_COUNT_OF(arrays));
        hw_write_file(task, path, archive.data, archive.size);
    }
    return hw_call_end(task);
}

hw_status hw_write_particles(hw_context *context, const hw_particles *particles, const char *path) {
    hw_task *task = hw_call_begin(context);
    if (HW_TRY(task)) {
        hw_text text = begin_file(task, particles, path);
        if (!hw_has_extension(path, ".ply")) {
            refuse_extension(task, path, ".ply");
        }
        hw_append_format(&text,
                         "ply\nformat binary_little_endian 1.0\nelement vertex %zu\n"
                         "property double x\nproperty double y\nproperty double z\n"
                         "property double volume\nproperty double radius\nend_header\n",
                         particles->count);
        for (size_t i = 0; i < particles->count; i++) {
            hw_vec3 p = particles->positions[i];
            double row[] = {p.x, p.y, p.z, particles->particle_volume,
                            particles->particle_size / 2};
            hw_append_bytes(&text, row, sizeof row);
        }
        hw_write_file(task, path, text.items, text.count);
    }
    return hw_call_end(task);
}
