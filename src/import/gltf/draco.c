// Draco trusts the counts in its input, so it runs in a helper process: one for the whole file.
#include "import/gltf/draco.h"

#include "base/helper.h"
#include "base/helper_protocol.h"

typedef struct decoded_mesh {
    hw_elements indices;
    const hw_draco_attribute *attributes;
    hw_elements *values;
    size_t attribute_count;
} decoded_mesh;

static hw_gltf_object draco_extension(hw_gltf_object primitive) {
    return hw_gltf_extension(primitive, "KHR_draco_mesh_compression");
}

static void take_mesh(hw_gltf *gltf, hw_reply *reply, decoded_mesh *mesh) {
    mesh->indices = (hw_elements){.stride = sizeof(uint32_t), .width = 1, .type = HW_UINT32};
    mesh->indices.data = hw_reply_array(reply, sizeof(uint32_t), &mesh->indices.count);
    mesh->attributes = hw_reply_array(reply, sizeof *mesh->attributes, &mesh->attribute_count);
    mesh->values = HW_ALLOC(gltf->scratch, hw_elements, mesh->attribute_count);
    for (size_t i = 0; i < mesh->attribute_count; i++) {
        size_t width = mesh->attributes[i].width, count;
        const void *values = hw_reply_array(reply, width * sizeof(float), &count);
        mesh->values[i] = hw_float_elements(values, count, width);
    }
}

void hw_gltf_decode_draco(hw_gltf *gltf) {
    hw_text request = {.arena = gltf->scratch};
    HW_ARRAY(decoded_mesh *) meshes = {0};
    hw_map by_view = {0};
    for (size_t m = 0; m < hw_gltf_count(gltf->root, "meshes"); m++) {
        hw_gltf_object mesh = hw_gltf_item(gltf, "meshes", m);
        for (size_t p = 0; p < hw_gltf_count(mesh, "primitives"); p++) {
            hw_gltf_object extension = draco_extension(hw_gltf_entry(mesh, "primitives", p));
            if (!hw_gltf_is(extension, HW_JSON_OBJECT)) {
                continue;
            }
            hw_gltf_object view = hw_gltf_follow(gltf, extension, "bufferView", "bufferViews");
            hw_bytes packed = hw_gltf_view(gltf, view);
            hw_map_value *shared = hw_map_insert(gltf->scratch, &by_view, view.index, NULL);
            if (!shared->pointer) {
                shared->pointer = HW_NEW(gltf->scratch, decoded_mesh);
                HW_PUSH(gltf->scratch, &meshes, shared->pointer);
                hw_append_record(&request, packed.data, packed.size);
            }
            hw_gltf_remember(gltf, extension, shared->pointer);
        }
    }
    if (meshes.count > 0) {
        hw_reply reply =
            hw_run_helper(gltf->scratch, "Draco", "hullwright-draco", &request, request.count);
        for (size_t i = 0; i < meshes.count; i++) {
            take_mesh(gltf, &reply, meshes.items[i]);
        }
    }
}

hw_elements hw_gltf_draco_indices(hw_gltf *gltf, hw_gltf_object primitive) {
    const decoded_mesh *mesh = hw_gltf_recall(gltf, draco_extension(primitive));
    return mesh ? mesh->indices : (hw_elements){0};
}

hw_elements hw_gltf_draco_attribute(hw_gltf *gltf, hw_gltf_object primitive, const char *name) {
    const decoded_mesh *mesh = hw_gltf_recall(gltf, draco_extension(primitive));
    hw_gltf_object ids = hw_gltf_member(draco_extension(primitive), "attributes");
    if (!mesh || !hw_gltf_member(ids, name).json) {
        return (hw_elements){0};
    }
    size_t id = hw_gltf_size(gltf, ids, name);
    for (size_t i = 0; i < mesh->attribute_count; i++) {
        if (mesh->attributes[i].id == id) {
            return mesh->values[i];
        }
    }
    hw_gltf_fail(gltf, primitive, "its Draco data lacks the attribute %s", name);
}
