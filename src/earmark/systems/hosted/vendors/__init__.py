"""A module or a package for each vendor's services. Those that stream are in `hosted.live`."""
