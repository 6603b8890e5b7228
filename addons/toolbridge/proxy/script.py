"""The script for `-s`, at a path that an installed copy has too. `toolbridge script` prints it.

mitmproxy drops a script's addons when its file changes or goes missing, as during a reinstall. All traffic would
then pass untouched. So the bridge is not this script's addon: the script only installs it, once, in mitmproxy itself.
"""

from mitmproxy import hooks
from mitmproxy.addonmanager import Loader

from toolbridge.proxy.quick_start import import_quickly

install = import_quickly("toolbridge.proxy.addon").install


class ToolbridgeInstaller:
    def load(self, loader: Loader) -> None:
        master = loader.master
        installed = master.addons.get("toolbridge")
        if installed:
            installed.reread_settings()
            return
        # mitmproxy sends a new script these events, but knows of no other addon that may have missed them.
        bridge = install(master)
        master.addons.invoke_addon_sync(bridge, hooks.ConfigureHook(set(master.options.keys())))
        if master.addons.get("scriptloader").is_running:
            master.addons.invoke_addon_sync(bridge, hooks.RunningHook())


addons = [ToolbridgeInstaller()]
