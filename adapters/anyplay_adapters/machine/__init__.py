"""What local models need of this machine: devices, memory and downloaded files."""
