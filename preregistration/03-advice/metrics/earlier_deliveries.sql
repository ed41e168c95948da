-- How far into its session the delivery comes: ln(1 + the deliveries before it).
select ln(1 + count(*))
from deliveries
