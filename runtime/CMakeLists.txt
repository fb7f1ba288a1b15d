# Each folder depends only on those above it.
add_subdirectory(format)
add_subdirectory(tensor)
add_subdirectory(frames)
add_subdirectory(symbols)
add_subdirectory(front)
