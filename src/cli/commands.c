// The commands that work on one file, and the table of all commands.
#include <math.h>
#include <string.h>

#include "cli.h"

static void set_count(session *run, const char *name, size_t count) {
    json_object_set_new(run->fields, name, json_integer((json_int_t)count));
}

static void set_real(session *run, const char *name, double value) {
    json_object_set_new(run->fields, name, real_json(value));
}

hw_status load_scene(session *run, bool builds, hw_scene **scene) {
    const settings *given = run->settings;
    hw_status status = hw_scene_create(run->context, scene);
    if (status == HW_OK) {
        status = hw_scene_add_stage(run->context, *scene, given->input, &given->options);
    }
    if (status == HW_OK && builds) {
        status = hw_scene_build(run->context, *scene);
    }
    if (status == HW_OK && builds && (*scene)->entity_count == 0) {
        return session_fail(run, HW_ERROR_INPUT, "%s: it has no body or shape", given->input);
    }
    return status;
}

static hw_status report_scene(session *run, const hw_scene *scene) {
    if (run->settings->json) {
        return hw_scene_report(run->context, scene, HW_REPORT_JSON, &run->scene_report);
    }
    hw_report *tree = NULL;
    hw_status status = hw_scene_report(run->context, scene, HW_REPORT_TREE, &tree);
    if (status == HW_OK) {
        fputs(tree->text, stdout);
    }
    hw_free(tree);
    return status;
}

static hw_status run_inspect(session *run) {
    hw_scene *scene = NULL;
    hw_status status = load_scene(run, false, &scene);
    if (status == HW_OK) {
        status = report_scene(run, scene);
    }
    hw_free(scene);
    return status;
}

static hw_status run_convert(session *run) {
    const settings *given = run->settings;
    hw_scene *scene = NULL;
    hw_status status = load_scene(run, true, &scene);
    if (status == HW_OK) {
        status = hw_scene_export(run->context, scene, given->output, &given->options);
    }
    if (status == HW_OK && given->json) {
        status = report_scene(run, scene);
    } else if (status == HW_OK) {
        say_totals(run, scene);
    }
    hw_free(scene);
    return status;
}

static hw_status run_flatten(session *run) {
    const settings *given = run->settings;
    hw_status status = hw_usd_flatten(run->context, given->input, given->output, &given->options);
    if (status == HW_OK) {
        say(run, "Wrote %s\n", given->output);
    }
    return status;
}

hw_status write_picture(session *run, const hw_scene *scene, const hw_options *options,
                        const char *path) {
    hw_pixels *pixels = NULL;
    hw_status status = hw_render(run->context, scene, options, &pixels);
    if (status == HW_OK) {
        status = hw_write_png(run->context, pixels, path);
    }
    hw_free(pixels);
    return status;
}

static hw_status run_render(session *run) {
    const settings *given = run->settings;
    hw_scene *scene = NULL;
    hw_status status = load_scene(run, given->options.render.vis_mode != HW_VIS_VISUAL, &scene);
    if (status == HW_OK) {
        status = write_picture(run, scene, &given->options, given->output);
    }
    if (status == HW_OK) {
        say(run, "Wrote %s\n", given->output);
    }
    hw_free(scene);
    return status;
}

static hw_status decompose(session *run, const hw_mesh *mesh) {
    hw_hulls *result = NULL;
    hw_status status = hw_decompose(run->context, mesh, &run->settings->options, &result);
    if (status == HW_OK) {
        status = hw_write_obj(run->context, result->hulls, result->count, run->settings->output);
    }
    if (status == HW_OK) {
        size_t triangles = 0;
        for (size_t i = 0; i < result->count; i++) {
            triangles += result->hulls[i].triangle_count;
        }
        set_count(run, "hulls", result->count);
        set_count(run, "triangles", triangles);
        set_real(run, "error", result->error);
        set_real(run, "error_metres", result->error_metres);
        say(run, "Wrote %s: %s, error %.3g (%.3g m)\n", run->settings->output,
            counted(result->count, "hull"), result->error, result->error_metres);
    }
    hw_free(result);
    return status;
}

typedef hw_status surface_stage(hw_context *context, const hw_mesh *mesh, const hw_options *options,
                                hw_surface **result);

static hw_status make_surface(session *run, const hw_mesh *mesh, surface_stage *stage) {
    hw_surface *result = NULL;
    hw_status status = stage(run->context, mesh, &run->settings->options, &result);
    if (status == HW_OK) {
        status = hw_write_obj(run->context, &result->mesh, 1, run->settings->output);
    }
    if (status == HW_OK) {
        set_count(run, "vertices", result->mesh.vertex_count);
        set_count(run, "triangles", result->mesh.triangle_count);
        set_real(run, "error_metres", result->error_metres);
        say(run, "Wrote %s: %zu triangles from %zu, error %.3g m\n", run->settings->output,
            result->mesh.triangle_count, mesh->triangle_count, result->error_metres);
    }
    hw_free(result);
    return status;
}

static hw_status watertighten(session *run, const hw_mesh *mesh) {
    return make_surface(run, mesh, hw_watertighten);
}

static hw_status decimate(session *run, const hw_mesh *mesh) {
    return make_surface(run, mesh, hw_decimate);
}

static hw_status remesh(session *run, const hw_mesh *mesh) {
    return make_surface(run, mesh, hw_remesh);
}

static hw_status tetrahedralize(session *run, const hw_mesh *mesh) {
    hw_tets *result = NULL;
    hw_status status = hw_tetrahedralize(run->context, mesh, &run->settings->options, &result);
    if (status == HW_OK) {
        status = hw_write_tets(run->context, result, run->settings->output);
    }
    if (status == HW_OK) {
        set_count(run, "vertices", result->vertex_count);
        set_count(run, "tetrahedra", result->tet_count);
        set_real(run, "volume", result->volume);
        set_real(run, "min_dihedral", result->min_dihedral);
        set_real(run, "error", result->error);
        set_real(run, "error_metres", result->error_metres);
        set_real(run, "thickened_to", result->thickened_to);
        say(run, "Wrote %s: %zu tetrahedra, least dihedral %.1f degrees, error %.3g (%.3g m)\n",
            run->settings->output, result->tet_count, result->min_dihedral, result->error,
            result->error_metres);
    }
    hw_free(result);
    return status;
}

static hw_status signed_distance(session *run, const hw_mesh *mesh) {
    hw_sdf *result = NULL;
    hw_status status = hw_signed_distance(run->context, mesh, &run->settings->options, &result);
    if (status == HW_OK) {
        status = hw_write_sdf(run->context, result, run->settings->output);
    }
    if (status == HW_OK) {
        const size_t *sides = result->resolution;
        hw_vec3 origin = result->origin, cell = result->cell_size;
        json_object_update_new(run->fields,
                               json_pack("{s[iii] s[fff] s[fff]}", "resolution", (int)sides[0],
                                         (int)sides[1], (int)sides[2], "origin", origin.x, origin.y,
                                         origin.z, "cell_size", cell.x, cell.y, cell.z));
        say(run, "Wrote %s: %zu x %zu x %zu nodes\n", run->settings->output, sides[0], sides[1],
            sides[2]);
    }
    hw_free(result);
    return status;
}

static hw_status sample(session *run, const hw_mesh *mesh) {
    hw_particles *result = NULL;
    hw_status status = hw_sample(run->context, mesh, &run->settings->options, &result);
    if (status == HW_OK) {
        status = hw_write_particles(run->context, result, run->settings->output);
    }
    if (status == HW_OK) {
        set_count(run, "particles", result->count);
        set_real(run, "particle_volume", result->particle_volume);
        set_real(run, "volume", result->particle_volume * (double)result->count);
        say(run, "Wrote %s: %s\n", run->settings->output, counted(result->count, "particle"));
    }
    hw_free(result);
    return status;
}

static hw_status run_stage(session *run) {
    const settings *given = run->settings;
    hw_mesh *mesh = NULL;
    hw_status status = hw_load_mesh(run->context, given->input, &given->options, &mesh);
    if (status == HW_OK) {
        set_count(run, "source_triangles", mesh->triangle_count);
        status = given->command->stage(run, mesh);
    }
    hw_free(mesh);
    return status;
}

static void report_cache(session *run, const hw_cache_summary *summary) {
    const double megabyte = 1 << 20;
    json_t *kinds = json_object();
    json_int_t entries = 0, bytes = 0;
    say(run, "%s\n", summary->folder);
    for (size_t i = 0; i < COUNT_OF(summary->kinds); i++) {
        json_int_t count = summary->kinds[i].entries, size = summary->kinds[i].bytes;
        json_object_set_new(kinds, summary->kinds[i].extension + 1,
                            json_pack("{sI sI}", "entries", count, "bytes", size));
        say(run, "  %-5s %8lld entries %10.2f MiB\n", summary->kinds[i].extension, count,
            (double)size / megabyte);
        entries += count;
        bytes += size;
    }
    json_int_t cap = run->settings->config.cache_size, removed = summary->removed_entries;
    say(run, "  total %8lld entries %10.2f MiB, of at most %.2f\n", entries,
        (double)bytes / megabyte, (double)cap / megabyte);
    if (removed > 0) {
        say(run, "Removed %lld, which took %.2f MiB\n", removed,
            (double)summary->removed_bytes / megabyte);
    }
    json_object_update_new(run->fields,
                           json_pack("{so sI sI sI so sI sI}", "folder", text_json(summary->folder),
                                     "entries", entries, "bytes", bytes, "cache_size", cap, "kinds",
                                     kinds, "removed_entries", removed, "removed_bytes",
                                     (json_int_t)summary->removed_bytes));
}

static hw_status run_cache(session *run) {
    const char *action = run->settings->input;
    if (!has_word("info prune clear", action)) {
        return session_fail(run, HW_ERROR_ARGUMENT, "cache takes info, prune or clear, not '%s'",
                            action);
    }
    int64_t kept = has_word("info", action)    ? INT64_MAX
                   : has_word("prune", action) ? run->settings->config.cache_size
                                               : 0;
    hw_cache_summary *summary = NULL;
    hw_status status = hw_cache_trim(run->context, kept, &summary);
    if (status == HW_OK) {
        report_cache(run, summary);
    }
    hw_free(summary);
    return status;
}

#define LOADING "morph stage physics material "
#define BUILDING LOADING "collision repair decimate decompose tet sdf particle "
#define EXPORTING BUILDING "output --vis_mode "
#define ONE_MESH "--scale --prim_path stage "

static const command COMMANDS[] = {
    {"convert", "IN -o OUT", "Make a simulation-ready model of a USD, URDF or mesh file",
     ".xml .urdf .usda .usdz .glb .obj", EXPORTING, run_convert},
    {"inspect", "IN", "Print the entities, links and joints of a file", NULL, LOADING, run_inspect},
    {"render", "IN -o OUT.png", "Draw the visual or the collision geometry", ".png",
     BUILDING "render", run_render},
    {"flatten", "IN -o OUT.usda", "Write a composed USD stage as one layer", ".usda", "stage",
     run_flatten},
    {"watertighten", "IN -o OUT.obj", "Repair a mesh into a closed manifold", ".obj",
     ONE_MESH "repair", run_stage, watertighten},
    {"decimate", "IN -o OUT.obj", "Reduce a mesh's triangles", ".obj", ONE_MESH "decimate",
     run_stage, decimate},
    {"decompose", "IN -o OUT.obj", "Cover a mesh with convex hulls", ".obj",
     ONE_MESH "decompose --shell_thickness --decimate --decimate_face_num", run_stage, decompose},
    {"remesh", "IN -o OUT.obj", "Give a mesh edges of even length", ".obj", ONE_MESH "remesh",
     run_stage, remesh},
    {"tetrahedralize", "IN -o OUT", "Fill a mesh with tetrahedra", ".mesh .msh .vtk",
     ONE_MESH "tet --shell_thickness", run_stage, tetrahedralize},
    {"sdf", "IN -o OUT.npz", "Compute a grid of signed distances", ".npz",
     ONE_MESH "sdf --shell_thickness", run_stage, signed_distance},
    {"sample", "IN -o OUT.ply", "Fill a mesh with particles", ".ply",
     ONE_MESH "particle --seed --shell_thickness", run_stage, sample},
    {"batch", "DIR -o OUTDIR", "Convert every asset in a tree of folders", "", EXPORTING "batch",
     run_batch},
    {"cache", "info|prune|clear", "Describe the cache, trim it to --cache-size, or empty it", NULL,
     "", run_cache},
};

const command *command_at(size_t index) {
    return index < COUNT_OF(COMMANDS) ? &COMMANDS[index] : NULL;
}
