// The user's source term: a Python script written with heatkit.py, run by an embedded CPython.
#pragma once

#include <Eigen/Core>
#include <exception>

// The script failed, and its traceback has been printed.
class ScriptError : public std::exception {};

// There may be one, as it owns the interpreter.
class SourceScript {
 public:
  explicit SourceScript(const char* path);
  SourceScript(const SourceScript&) = delete;
  SourceScript& operator=(const SourceScript&) = delete;
  ~SourceScript();

  void Evaluate(double time, const Eigen::ArrayXd& position, const Eigen::ArrayXd& temperature,
                Eigen::ArrayXd& heating) const;

 private:
  struct _object* model_;  // A PyObject.
};
