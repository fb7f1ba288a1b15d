def helper(function):
    return function()
