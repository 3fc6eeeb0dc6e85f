// Elastic entities as flexes, and particles as loose balls.
#include "export/mjcf/mjcf.h"
#include "geometry/mesh.h"

enum {
    // Past this many, a step with three joints for each vertex takes longer than it simulates.
    MAX_FREE_VERTICES = 200,
    // The cells of the lattice that then moves the vertices: in all, and along one side.
    LATTICE_CELLS = 8,
    MAX_CELLS_PER_SIDE = 6,
    MAX_PARTICLES = 20000,
};

static const double SKIN_SHARE = 1e-3; // The collision radius, for the longest side.
static const double DAMPING_SECONDS = 0.01;
static const double MAX_POISSON = 0.49; // MuJoCo refuses 0.5.

static void set_lattice(hw_mjcf *mjcf, hw_xml *flex, const hw_entity *entity, hw_vec3 size) {
    double cells[3] = {1, 1, 1};
    for (;;) {
        int longest = 0;
        for (int axis = 1; axis < 3; axis++) {
            if (hw_component(size, axis) / cells[axis] >
                hw_component(size, longest) / cells[longest]) {
                longest = axis;
            }
        }
        cells[longest]++;
        if (cells[0] * cells[1] * cells[2] > LATTICE_CELLS || cells[longest] > MAX_CELLS_PER_SIDE) {
            cells[longest]--;
            break;
        }
    }
    hw_xml_set(flex, "dof", "quadratic");
    hw_xml_set_reals(flex, "cellcount", cells, 3);
    hw_note_compromise(mjcf->files, entity->name,
                       "a flex of many vertices follows a coarse lattice, to run in real time; "
                       "flex_full_dofs frees every vertex");
}

static void set_tets(hw_mjcf *mjcf, hw_xml *flex, const hw_tets *tets) {
    hw_text text = {.arena = hw_scratch_begin(mjcf->files->task)};
    for (size_t i = 0; i < 3 * tets->vertex_count; i++) {
        hw_append(&text, i ? " " : "");
        hw_append_float(&text, (float)hw_component(tets->vertices[i / 3], (int)(i % 3)));
    }
    hw_xml_set(flex, "point", hw_text_string(&text));
    text.count = 0;
    for (size_t i = 0; i < 4 * tets->tet_count; i++) {
        hw_append(&text, i ? " " : "");
        hw_append_integer(&text, tets->tets[i / 4].v[i % 4]);
    }
    hw_xml_set(flex, "element", hw_text_string(&text));
    hw_scratch_end(text.arena);
}

static hw_plain_look body_look(hw_mjcf *mjcf, const hw_link *link) {
    for (size_t i = 0; i < link->visual_geom_count; i++) {
        const hw_material *material = link->visual_geoms[i].material;
        if (material != link->visual_geoms->material ||
            (material && material->diffuse_color.texture)) {
            hw_note_compromise(mjcf->files, link->name,
                               "a soft body is drawn in one colour, without textures");
        }
    }
    // With no UVs, a texture gives way to its material's colour.
    hw_geom plain = hw_default_geom(link->name, HW_GEOM_MESH);
    plain.material = link->visual_geom_count ? link->visual_geoms[0].material : NULL;
    return hw_geom_look(mjcf->files, &plain);
}

static void add_flex(hw_mjcf *mjcf, hw_xml *body, const hw_entity *entity) {
    const hw_tets *tets = entity->body.tets;
    const hw_link *link = entity->links;
    hw_box bounds = hw_point_bounds(tets->vertices, tets->vertex_count);
    // MuJoCo names the bodies of the vertices after the flex.
    hw_xml *flex = hw_mjcf_add(mjcf, body, "flexcomp", HW_MJCF_BODY,
                               hw_format(mjcf->arena, "%s_flex", hw_mjcf_name(body)));
    hw_xml_set(flex, "type", "direct");
    hw_xml_set(flex, "dim", "3");
    if (tets->vertex_count > MAX_FREE_VERTICES && !mjcf->options->flex_full_dofs) {
        set_lattice(mjcf, flex, entity, hw_box_size(bounds));
    }
    hw_xml_set_real(flex, "radius", SKIN_SHARE * hw_longest_side(bounds));
    hw_xml_set_real(flex, "mass", tets->volume * hw_body_density(entity));
    hw_xml_set_reals(flex, "rgba", body_look(mjcf, link).rgba, 4);
    set_tets(mjcf, flex, tets);

    hw_xml *elasticity = hw_xml_add(flex, "elasticity");
    hw_xml_set_real(elasticity, "young", entity->body.youngs_modulus);
    hw_xml_set_real(elasticity, "poisson", hw_clamp(entity->body.poisson_ratio, 0, MAX_POISSON));
    hw_xml_set_real(elasticity, "damping", DAMPING_SECONDS);
    hw_xml *contact = hw_xml_add(flex, "contact");
    hw_xml_set(contact, "selfcollide", "none");
    hw_mjcf_harden(mjcf, contact, "");
    if (link->collision_geom_count > 0) {
        hw_mjcf_set_friction(mjcf, contact, &link->collision_geoms[0]);
    }
}

static void add_particles(hw_mjcf *mjcf, hw_xml *body, const hw_entity *entity) {
    const hw_particles *particles = entity->body.particles;
    if (particles->count > MAX_PARTICLES) {
        hw_fail(mjcf->files->task, HW_ERROR_UNSUPPORTED,
                "%s has %zu particles, too many for MJCF; raise particle_size or export to USD",
                entity->name, particles->count);
    }
    hw_plain_look look = body_look(mjcf, entity->links);
    for (size_t i = 0; i < particles->count; i++) {
        hw_xml *ball = hw_xml_add(body, "body");
        hw_xml_set_vec3(ball, "pos", particles->positions[i]);
        for (int axis = 0; axis < 3; axis++) {
            hw_xml *joint = hw_xml_add(ball, "joint");
            hw_xml_set(joint, "type", "slide");
            hw_xml_set_vec3(joint, "axis", hw_unit_axis(axis));
        }
        hw_xml *geom = hw_xml_add(ball, "geom");
        hw_xml_set_real(geom, "size", particles->particle_size / 2);
        hw_xml_set_real(geom, "mass", particles->particle_volume * hw_body_density(entity));
        hw_xml_set_reals(geom, "rgba", look.rgba, 4);
    }
    hw_note_compromise(mjcf->files, entity->name,
                       "MuJoCo has no particle solver; wrote loose balls");
}

void hw_mjcf_add_deformable(hw_mjcf *mjcf, const hw_entity *entity) {
    hw_xml *body = hw_mjcf_add(mjcf, mjcf->world, "body", HW_MJCF_BODY, entity->links[0].name);
    hw_mjcf_set_pose(body, entity->links[0].world);
    if (entity->body.tets) {
        add_flex(mjcf, body, entity);
    } else {
        add_particles(mjcf, body, entity);
    }
}
