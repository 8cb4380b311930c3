/* Runs a model of x: float[4], at: int64[3, 1] and new: float[3] in ONNX
 * Runtime, with a good index and a bad one. Arguments: the model and its
 * library. */
#include <onnxruntime_c_api.h>
#include <stdio.h>

static const OrtApi *api;

static void check(OrtStatus *status) {
  if (status) {
    fprintf(stderr, "%s\n", api->GetErrorMessage(status));
    exit(1);
  }
}

static OrtValue *wrap(const OrtMemoryInfo *memory, void *data, size_t bytes,
                      int64_t length, size_t rank,
                      ONNXTensorElementDataType type) {
  int64_t shape[] = {length, 1};
  OrtValue *value = NULL;
  check(api->CreateTensorWithDataAsOrtValue(memory, data, bytes, shape, rank,
                                            type, &value));
  return value;
}

int main(int argc, char **argv) {
  if (argc != 3)
    return 2;
  api = OrtGetApiBase()->GetApi(18);
  OrtEnv *env = NULL;
  OrtSessionOptions *options = NULL;
  OrtSession *session = NULL;
  OrtMemoryInfo *memory = NULL;
  check(api->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "test", &env));
  check(api->CreateSessionOptions(&options));
  check(api->RegisterCustomOpsLibrary_V2(options, argv[2]));
  check(api->CreateSession(env, argv[1], options, &session));
  check(
      api->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &memory));

  float x[] = {1, 2, 3, 4}, updates[] = {10, 20, 30}, *y = NULL;
  int64_t at[] = {3, 0, 3};
  const char *names[] = {"x", "at", "new"}, *output = "y";
  const OrtValue *inputs[] = {
      wrap(memory, x, sizeof(x), 4, 1, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT),
      wrap(memory, at, sizeof(at), 3, 2, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64),
      wrap(memory, updates, sizeof(updates), 3, 1,
           ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT)};
  OrtValue *result = NULL, *none = NULL;
  check(api->Run(session, NULL, names, inputs, 3, &output, 1, &result));
  check(api->GetTensorMutableData(result, (void **)&y));
  printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);

  at[1] = 9;
  OrtStatus *status =
      api->Run(session, NULL, names, inputs, 3, &output, 1, &none);
  puts(status ? api->GetErrorMessage(status) : "no error");
  api->ReleaseStatus(status);
  api->ReleaseValue(result);
  api->ReleaseSession(session);
  api->ReleaseSessionOptions(options);
  api->ReleaseEnv(env);
  return 0;
}
