// hullwright-assimp: reads DAE, PLY and FBX files. See base/helper_protocol.h.
#include <assimp/cimport.h>
#include <assimp/config.h>
#include <assimp/material.h>
#include <assimp/postprocess.h>
#include <assimp/scene.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "helper/ply.h"
#include "helper/serve.h"

static const double METRES_PER_FBX_UNIT = 0.01;

static const struct aiMetadataEntry *find_metadata(const struct aiScene *scene, const char *key) {
    const struct aiMetadata *all = scene->mMetaData;
    for (unsigned i = 0; all && i < all->mNumProperties; i++) {
        if (strcmp(all->mKeys[i].data, key) == 0) {
            return &all->mValues[i];
        }
    }
    return NULL;
}

static double metadata_number(const struct aiScene *scene, const char *key, double fallback) {
    const struct aiMetadataEntry *entry = find_metadata(scene, key);
    switch (entry ? entry->mType : AI_BOOL) {
    case AI_INT32:
        return *(const int32_t *)entry->mData;
    case AI_FLOAT:
        return *(const float *)entry->mData;
    case AI_DOUBLE:
        return *(const double *)entry->mData;
    default:
        return fallback;
    }
}

// Returns the up axis, and the metres in a unit. Assimp puts COLLADA's unit and a turn to Y-up in
// the root's transform, which is cleared here, so that the file keeps its own frame.
static int32_t take_frame(const struct aiScene *scene, const char *extension, double *metres) {
    struct aiMatrix4x4 *root = &scene->mRootNode->mTransformation;
    *metres = 1;
    if (strcasecmp(extension, ".fbx") == 0) {
        *metres = metadata_number(scene, "UnitScaleFactor", 1) * METRES_PER_FBX_UNIT;
        double axis = metadata_number(scene, "UpAxis", 1);
        return axis == 0 ? 0 : axis == 2 ? 2 : 1;
    }
    if (strcasecmp(extension, ".dae") == 0) {
        int32_t up = root->b1 != 0 ? 0 : root->b3 != 0 ? 2 : 1;
        *metres = fabsf(root->b1 + root->b2 + root->b3);
        aiIdentityMatrix4(root);
        return up;
    }
    return -1;
}

static void write_map(const struct aiScene *scene, const struct aiMaterial *material,
                      enum aiTextureType type) {
    struct aiString file = {0};
    aiGetMaterialTexture(material, type, 0, &file, NULL, NULL, NULL, NULL, NULL, NULL);
    serve_write(file.data, file.length);
    for (unsigned i = 0; file.length > 0 && i < scene->mNumTextures; i++) {
        const struct aiTexture *embedded = scene->mTextures[i];
        bool named = file.data[0] == '*' ? strtoul(file.data + 1, NULL, 10) == i
                                         : strcmp(file.data, embedded->mFilename.data) == 0;
        if (named && embedded->mHeight == 0) { // Then the width is the size of an image file.
            serve_write(embedded->pcData, embedded->mWidth);
            return;
        }
    }
    serve_write(NULL, 0);
}

static void write_material(const struct aiScene *scene, const struct aiMaterial *material) {
    struct aiString name = {0};
    struct aiColor4D diffuse = {1, 1, 1, 1}, emissive = {0};
    aiGetMaterialString(material, AI_MATKEY_NAME, &name);
    aiGetMaterialColor(material, AI_MATKEY_COLOR_DIFFUSE, &diffuse);
    aiGetMaterialColor(material, AI_MATKEY_COLOR_EMISSIVE, &emissive);
    bool named = name.length > 0 && strcmp(name.data, AI_DEFAULT_MATERIAL_NAME) != 0;
    hw_assimp_material values = {
        {diffuse.r, diffuse.g, diffuse.b},
        {emissive.r, emissive.g, emissive.b},
        .opacity = 1,
        .authored = named || aiGetMaterialTextureCount(material, aiTextureType_DIFFUSE) > 0};
    aiGetMaterialFloatArray(material, AI_MATKEY_OPACITY, &values.opacity, NULL);
    aiGetMaterialFloatArray(material, AI_MATKEY_SHININESS, &values.shininess, NULL);
    serve_write(&values, sizeof values);
    serve_write(name.data, name.length);
    write_map(scene, material, aiTextureType_DIFFUSE);
    write_map(scene, material, aiTextureType_EMISSIVE);
    write_map(scene, material, aiTextureType_NORMALS);
}

static void write_faces(const struct aiMesh *mesh) {
    size_t index_count = 0;
    for (unsigned f = 0; f < mesh->mNumFaces; f++) {
        index_count += mesh->mFaces[f].mNumIndices;
    }
    uint32_t *sizes = malloc((mesh->mNumFaces + index_count + 1) * sizeof *sizes);
    if (!sizes) {
        serve_end("out of memory");
    }
    uint32_t *indices = sizes + mesh->mNumFaces, *next = indices;
    for (unsigned f = 0; f < mesh->mNumFaces; f++) {
        sizes[f] = mesh->mFaces[f].mNumIndices;
        for (unsigned i = 0; i < sizes[f]; i++) {
            *next++ = mesh->mFaces[f].mIndices[i];
        }
    }
    serve_write(sizes, mesh->mNumFaces * sizeof *sizes);
    serve_write(indices, index_count * sizeof *indices);
    free(sizes);
}

static void write_mesh(const struct aiMesh *mesh) {
    _Static_assert(sizeof(ai_real) == sizeof(float), "Assimp must be built with single precision");
    serve_write(&mesh->mMaterialIndex, sizeof(uint32_t));
    write_faces(mesh);
    const struct aiVector3D *vectors[] = {mesh->mVertices, mesh->mNormals, mesh->mTextureCoords[0]};
    for (size_t i = 0; i < sizeof vectors / sizeof vectors[0]; i++) {
        serve_write(vectors[i], vectors[i] ? mesh->mNumVertices * sizeof *vectors[i] : 0);
    }
    serve_write(mesh->mColors[0],
                mesh->mColors[0] ? mesh->mNumVertices * sizeof **mesh->mColors : 0);
}

static uint32_t count_instances(const struct aiNode *node) {
    uint32_t count = node->mNumMeshes;
    for (unsigned i = 0; i < node->mNumChildren; i++) {
        count += count_instances(node->mChildren[i]);
    }
    return count;
}

static void write_instances(const struct aiNode *node, const hw_assimp_instance *parent) {
    float local[4][4];
    memcpy(local, &node->mTransformation, sizeof local);
    hw_assimp_instance instance = {0};
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 4; column++) {
            for (int k = 0; k < 4; k++) {
                instance.transform[row][column] += parent->transform[row][k] * local[k][column];
            }
        }
    }
    for (unsigned i = 0; i < node->mNumMeshes; i++) {
        instance.mesh = node->mMeshes[i];
        serve_write(&instance, sizeof instance);
        serve_write(node->mName.data, node->mName.length);
    }
    for (unsigned i = 0; i < node->mNumChildren; i++) {
        write_instances(node->mChildren[i], &instance);
    }
}

static const struct aiScene *import(const char *path, const char *extension) {
    if (strcasecmp(extension, ".ply") == 0) {
        size_t size;
        const char *bytes = prepare_ply(path, &size);
        if (size > UINT_MAX) {
            serve_end("a PLY file cannot be larger than 4 GB");
        }
        return aiImportFileFromMemory(bytes, (unsigned)size, 0, "ply");
    }
    struct aiPropertyStore *settings = aiCreatePropertyStore();
    aiSetImportPropertyInteger(settings, AI_CONFIG_IMPORT_NO_SKELETON_MESHES, 1);
    aiSetImportPropertyInteger(settings, AI_CONFIG_IMPORT_COLLADA_USE_COLLADA_NAMES, 1);
#ifdef AI_CONFIG_IMPORT_FBX_IGNORE_UP_DIRECTION
    aiSetImportPropertyInteger(settings, AI_CONFIG_IMPORT_FBX_IGNORE_UP_DIRECTION, 1);
#endif
    return aiImportFileExWithProperties(path, 0, NULL, settings);
}

int main(int argument_count, char **arguments) {
    serve_begin(argument_count, arguments);
    size_t size;
    const char *path = serve_read(&size);
    const char *extension = path ? strrchr(path, '.') : NULL;
    if (!extension) {
        serve_end("the request has no file");
    }
    const struct aiScene *scene = import(path, extension);
    if (!scene || !scene->mRootNode) {
        serve_end(*aiGetErrorString() ? aiGetErrorString() : "it has no scene");
    }
    double metres;
    hw_assimp_header header = {scene->mNumMaterials, scene->mNumMeshes,
                               count_instances(scene->mRootNode),
                               take_frame(scene, extension, &metres)};
    serve_write(&header, sizeof header);
    for (unsigned i = 0; i < scene->mNumMaterials; i++) {
        write_material(scene, scene->mMaterials[i]);
    }
    for (unsigned i = 0; i < scene->mNumMeshes; i++) {
        write_mesh(scene->mMeshes[i]);
    }
    write_instances(scene->mRootNode,
                    &(hw_assimp_instance){{{metres}, {0, metres}, {0, 0, metres}}});
    serve_end("");
}
