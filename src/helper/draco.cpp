// hullwright-draco: decodes Draco meshes. See base/helper_protocol.h.
#include <draco/compression/decode.h>

#include <cstdlib>
#include <vector>

#include "helper/serve.h"

namespace {

template <typename Item> void write_vector(const std::vector<Item> &items) {
    serve_write(items.data(), items.size() * sizeof(Item));
}

// Integers are not normalised here, since the glTF accessor says whether they should be.
void write_attribute(draco::PointAttribute &attribute, uint32_t point_count) {
    size_t width = attribute.num_components();
    attribute.set_normalized(false);
    std::vector<float> values(point_count * width);
    for (draco::PointIndex point(0); point < point_count; ++point) {
        if (!attribute.ConvertValue(attribute.mapped_index(point),
                                    &values[point.value() * width])) {
            serve_end("an attribute is damaged");
        }
    }
    write_vector(values);
}

void write_mesh(draco::Mesh &mesh) {
    std::vector<uint32_t> indices;
    indices.reserve(size_t{3} * mesh.num_faces());
    for (draco::FaceIndex face(0); face < mesh.num_faces(); ++face) {
        for (draco::PointIndex corner : mesh.face(face)) {
            indices.push_back(corner.value());
        }
    }
    write_vector(indices);
    std::vector<hw_draco_attribute> attributes(mesh.num_attributes());
    for (int32_t i = 0; i < mesh.num_attributes(); i++) {
        attributes[i] = {mesh.attribute(i)->unique_id(), mesh.attribute(i)->num_components()};
    }
    write_vector(attributes);
    for (int32_t i = 0; i < mesh.num_attributes(); i++) {
        write_attribute(*mesh.attribute(i), mesh.num_points());
    }
}

} // namespace

int main(int argument_count, char **arguments) try {
    serve_begin(argument_count, arguments);
    size_t size = 0;
    while (char *packed = serve_read(&size)) {
        draco::DecoderBuffer buffer;
        buffer.Init(packed, size);
        auto decoded = draco::Decoder().DecodeMeshFromBuffer(&buffer);
        if (!decoded.ok()) {
            serve_end(*decoded.status().error_msg() ? decoded.status().error_msg()
                                                    : "it is damaged");
        }
        write_mesh(*decoded.value());
        std::free(packed);
    }
    serve_end("");
} catch (const std::exception &) {
    serve_end("it asks for more memory than data of its size can need");
}
