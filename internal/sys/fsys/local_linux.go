package fsys

import "golang.org/x/sys/unix"

// ReportsEveryChange knows the local filesystems. On any other, an edit may
// come from another machine, and make no event here.
func ReportsEveryChange(dir string) bool {
	const zfs = 0x2fc12fc1
	var volume unix.Statfs_t
	if unix.Statfs(dir, &volume) != nil {
		return false
	}
	switch uint32(volume.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.BCACHEFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfs:
		return true
	}
	return false
}
