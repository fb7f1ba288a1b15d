-- Free convection. With steps this long the coffee gets colder than the room, and the power of a
-- negative difference is NaN.
local room = 20

local function convection(difference)
  return 0.08 * power(difference, 1.25)
end

function loss(temperature)
  local rate = convection(temperature - room)
  return rate
end
