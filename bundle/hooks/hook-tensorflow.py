"""Replaces PyInstaller's hook, which imports and collects all of TensorFlow and Keras."""

from PyInstaller.utils.hooks import collect_dynamic_libs

from bundle.dependencies import list_tensorflow_modules

hiddenimports = list_tensorflow_modules()
warn_on_missing_hiddenimports = False  # some entries of `sys.modules` are aliases
# The import loads one library of operations by its path.
binaries = collect_dynamic_libs("tensorflow", search_patterns=["_audio_microfrontend_op.so"])
# AutoGraph reads its own source when it is imported, and warns if it cannot.
module_collection_mode = {"tensorflow.python.autograph.utils": "pyz+py"}
# Through a symbolic link, TensorFlow would look for its files in the wrong directory.
bindepend_symlink_suppression = ["**/libtensorflow_cc.so*", "**/libtensorflow_framework.so*"]
