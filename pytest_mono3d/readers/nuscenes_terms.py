"""nuScenes' classes and attributes, and the extra columns that its reader gives its protocol."""

CLASSES = (
    "car", "truck", "bus", "trailer", "construction_vehicle",
    "pedestrian", "motorcycle", "bicycle", "traffic_cone", "barrier",
)  # fmt: skip
#: The first stands for none.
ATTRIBUTES = (
    "", "vehicle.moving", "vehicle.parked", "vehicle.stopped",
    "cycle.with_rider", "cycle.without_rider",
    "pedestrian.moving", "pedestrian.standing", "pedestrian.sitting_lying_down",
)  # fmt: skip
CLASS_OF_CATEGORY = {
    "vehicle.car": "car",
    "vehicle.truck": "truck",
    "vehicle.bus.bendy": "bus",
    "vehicle.bus.rigid": "bus",
    "vehicle.trailer": "trailer",
    "vehicle.construction": "construction_vehicle",
    "human.pedestrian.adult": "pedestrian",
    "human.pedestrian.child": "pedestrian",
    "human.pedestrian.construction_worker": "pedestrian",
    "human.pedestrian.police_officer": "pedestrian",
    "vehicle.motorcycle": "motorcycle",
    "vehicle.bicycle": "bicycle",
    "movable_object.trafficcone": "traffic_cone",
    "movable_object.barrier": "barrier",
}
RACK_CATEGORY = "static_object.bicycle_rack"
MAX_BOXES_IN_A_SAMPLE = 500

#: (n,) index into CLASSES, whatever `classes.map` says; -1 for a category that is not scored.
CLASS_INDEX = "nuscenes_class"
#: (n,) index into ATTRIBUTES.
ATTRIBUTE_INDEX = "nuscenes_attribute"
#: (n, 3), (n,) and (n, 2), in the map's frame. Exact limits would not survive a change of frame.
CENTRE_M = "nuscenes_centre_m"
YAW_RAD = "nuscenes_yaw_rad"
VELOCITY_M_S = "nuscenes_velocity_m_s"
#: (n,) distance from the car, rounded down. The limits are whole metres, and this stores small.
RANGE_M = "nuscenes_range_m"
#: (n,) lidar and radar points. Detections seldom have this column.
POINTS = "num_pts"
#: (labels, 4) a bicycle rack's quaternion in the map's frame; NaN for other labels.
RACK_ROTATION = "nuscenes_rack_rotation"
#: (detections,) rises through the results file. It decides between equal scores.
FILE_RANK = "nuscenes_file_rank"
