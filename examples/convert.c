// Converts a USD, URDF or mesh file, and lists what each link got.
//
//     cc convert.c $(pkg-config --cflags --libs hullwright) -o convert
//     ./convert mug.obj mug.xml
#include <hullwright/hullwright.h>
#include <stdio.h>

static void print_link(const hw_link *link) {
    size_t hulls = 0;
    for (size_t i = 0; i < link->collision_geom_count; i++) {
        const hw_collider *collider = link->collision_geoms[i].collider;
        hulls += collider ? collider->hull_count : 0;
    }
    printf("%s: %.3f kg, %zu hulls\n", link->name, link->inertial.mass, hulls);
}

int main(int count, char **arguments) {
    if (count != 3) {
        fputs("usage: convert IN OUT\n", stderr);
        return 2;
    }
    hw_context *context = hw_context_create(NULL);
    if (!context) {
        return 1;
    }
    hw_options options = hw_default_options();
    options.decompose.threshold = 0.05;

    hw_scene *scene = NULL;
    bool done = hw_scene_create(context, &scene) == HW_OK &&
                hw_scene_add_stage(context, scene, arguments[1], &options) == HW_OK &&
                hw_scene_build(context, scene) == HW_OK &&
                hw_scene_export(context, scene, arguments[2], &options) == HW_OK;

    for (size_t i = 0; i < hw_warning_count(context); i++) {
        fprintf(stderr, "warning: %s\n", hw_warning_at(context, i));
    }
    if (!done) {
        fprintf(stderr, "error: %s\n", hw_error_message(context));
    }
    for (size_t e = 0; done && e < scene->entity_count; e++) {
        for (size_t i = 0; i < scene->entities[e].link_count; i++) {
            print_link(&scene->entities[e].links[i]);
        }
    }
    hw_free(scene);
    hw_context_destroy(context);
    return done ? 0 : 1;
}
